output "namespace" {
  description = "The control namespace. Whatever uses this waits for the controller."
  value       = var.namespace
  depends_on  = [kubectl_manifest.controller]
}
