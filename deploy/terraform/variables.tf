variable "image" {
  description = "The controller's image, built from this project's Containerfile."
  type        = string
  nullable    = false
}

variable "namespace" {
  description = "The control namespace."
  type        = string
  default     = "argocd"
}

variable "serve_flags" {
  description = "Further flags for tiphys serve."
  type        = list(string)
  default     = []
}

variable "install_crds" {
  description = "Set it to false where Argo CD or Sveltos has defined the CRDs, which would be replaced."
  type        = bool
  default     = true
}

variable "applications" {
  description = "Root Applications, ApplicationSets and AppProjects: one YAML document for each key."
  type        = map(string)
  default     = {}
}

variable "clusters" {
  description = "Clusters to register, by the name that destinations use. Certificates and keys are PEM text."
  type = map(object({
    server             = string
    ca_certificate     = optional(string)
    token              = optional(string)
    client_certificate = optional(string)
    client_key         = optional(string)
    labels             = optional(map(string), {})
  }))
  default = {}
}
