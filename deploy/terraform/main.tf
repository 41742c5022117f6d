# The manifests are read by functions and not by a data source, so that the set of objects is known at plan time even
# when the cluster is created in the same run.
locals {
  texts     = split("\n---\n", replace(file("${path.module}/../manifests/install.yaml"), "\r\n", "\n"))
  documents = [for text in slice(local.texts, 1, length(local.texts)) : yamldecode(text)]
  objects   = { for object in local.documents : "${object.kind}/${object.metadata.name}" => object }

  definitions = { for key, object in local.objects : key => object if object.kind == "CustomResourceDefinition" }

  # Installations in two namespaces must not take the binding from each other.
  access_name = "tiphys-${var.namespace}"
  binding     = local.objects["ClusterRoleBinding/tiphys-argocd"]
  plumbing = {
    account = local.objects["ServiceAccount/tiphys"]
    service = local.objects["Service/tiphys"]
    role    = merge(local.objects["ClusterRole/tiphys-argocd"], { metadata = { name = local.access_name } })
    binding = merge(local.binding, {
      metadata = { name = local.access_name }
      roleRef  = merge(local.binding.roleRef, { name = local.access_name })
      subjects = [merge(local.binding.subjects[0], { namespace = var.namespace })]
    })
  }

  deployment = local.objects["Deployment/tiphys"]
  pod        = local.deployment.spec.template.spec
  container  = local.pod.containers[0]
  probes = {
    for name in ["startupProbe", "readinessProbe", "livenessProbe"] : name => merge(local.container[name], {
      httpGet = merge(local.container[name].httpGet, { scheme = contains(var.serve_flags, "--insecure") ? "HTTP" : "HTTPS" })
    })
  }
  own_pod = merge(local.pod, {
    initContainers = [merge(local.pod.initContainers[0], { image = var.image })]
    containers = [
      merge(local.container, local.probes, { image = var.image, args = concat(local.container.args, var.serve_flags) })
    ]
  })
}

# What has apply_only stays when this module is destroyed. Deleting the namespace, a CRD or an Application could take
# workloads along.

resource "kubectl_manifest" "namespace" {
  yaml_body         = yamlencode({ apiVersion = "v1", kind = "Namespace", metadata = { name = var.namespace } })
  server_side_apply = true
  apply_only        = true
}

resource "kubectl_manifest" "definition" {
  for_each = { for key, object in local.definitions : key => object if var.install_crds }

  yaml_body         = yamlencode(each.value)
  server_side_apply = true
  apply_only        = true
}

# The settings are left out. The controller needs none, and applying an empty one would clear what kubectl put there.

resource "kubectl_manifest" "plumbing" {
  for_each   = local.plumbing
  depends_on = [kubectl_manifest.namespace, kubectl_manifest.definition]

  yaml_body          = yamlencode(each.value)
  override_namespace = contains(["role", "binding"], each.key) ? null : var.namespace
}

resource "kubectl_manifest" "cluster" {
  # The names are no secret, even if the whole variable is marked as one.
  for_each   = toset(try(nonsensitive(keys(var.clusters)), keys(var.clusters)))
  depends_on = [kubectl_manifest.namespace]

  server_side_apply = true
  force_conflicts   = true
  yaml_body = sensitive(yamlencode({
    apiVersion = "v1"
    kind       = "Secret"
    metadata = {
      name      = "cluster-${substr(sha256(each.key), 0, 16)}"
      namespace = var.namespace
      labels    = merge(var.clusters[each.key].labels, { "argocd.argoproj.io/secret-type" = "cluster" })
    }
    data = {
      name   = base64encode(each.key)
      server = base64encode(var.clusters[each.key].server)
      config = base64encode(jsonencode({
        bearerToken = var.clusters[each.key].token
        tlsClientConfig = {
          for field, pem in {
            caData   = var.clusters[each.key].ca_certificate
            certData = var.clusters[each.key].client_certificate
            keyData  = var.clusters[each.key].client_key
          } : field => base64encode(pem) if pem != null
        }
      }))
    }
  }))
}

resource "kubectl_manifest" "application" {
  for_each   = var.applications
  depends_on = [kubectl_manifest.plumbing]

  yaml_body          = each.value
  override_namespace = var.namespace
  apply_only         = true
}

# It is created last and so destroyed first: a controller that saw its clusters go would remove the Applications that
# sets had generated for them.
resource "kubectl_manifest" "controller" {
  depends_on = [kubectl_manifest.plumbing, kubectl_manifest.cluster, kubectl_manifest.application]

  yaml_body = yamlencode(merge(local.deployment, {
    spec = merge(local.deployment.spec, { template = merge(local.deployment.spec.template, { spec = local.own_pod }) })
  }))
  override_namespace = var.namespace
  # Some releases of the provider wait for ever for a rollout that has ended already.
  wait_for_rollout = false
  # On destroy, until its pod has gone.
  wait = true
}
