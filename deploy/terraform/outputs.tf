output "namespace" {
  description = "The control namespace. Whatever uses this is created after the CRDs and the controller."
  value       = var.namespace
  depends_on  = [kubectl_manifest.controller]
}
