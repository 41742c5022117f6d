# A GKE cluster with Tiphys and one root Application.
# This example has not been run. The module that it uses is tested against local API servers.

terraform {
  required_providers {
    google  = { source = "hashicorp/google" }
    kubectl = { source = "gavinbunney/kubectl", version = ">= 1.14.0" }
  }
}

variable "project_id" {
  description = "The Google Cloud project."
  type        = string
}

variable "location" {
  description = "The cluster's zone or region."
  type        = string
}

variable "image" {
  description = "The controller's image."
  type        = string
}

variable "repository" {
  description = "A Git repository whose folder apps holds your Applications."
  type        = string
}

provider "google" {
  project = var.project_id
}

resource "google_container_cluster" "hub" {
  name               = "tiphys-hub"
  location           = var.location
  initial_node_count = 1
}

data "google_client_config" "caller" {}

provider "kubectl" {
  host                   = "https://${google_container_cluster.hub.endpoint}"
  cluster_ca_certificate = base64decode(google_container_cluster.hub.master_auth[0].cluster_ca_certificate)
  token                  = data.google_client_config.caller.access_token
  load_config_file       = false
  # In the place of a fixed sleep: a new API server is asked again until it answers.
  apply_retry_count = 15
}

module "tiphys" {
  source = "../../terraform"
  image  = var.image

  applications = {
    root = yamlencode({
      apiVersion = "argoproj.io/v1alpha1"
      kind       = "Application"
      metadata   = { name = "root" }
      spec = {
        project     = "default"
        source      = { repoURL = var.repository, targetRevision = "HEAD", path = "apps" }
        destination = { name = "in-cluster", namespace = "argocd" }
        syncPolicy  = { automated = { prune = true, selfHeal = true } }
      }
    })
  }
}
