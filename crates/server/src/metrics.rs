use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

pub(crate) async fn scrape(State(crate::Server { engine, .. }): State<crate::Server>) -> Result<impl IntoResponse, StatusCode> {
    let applications = Family::<Vec<(&str, String)>, Gauge>::default();
    engine.each_application(|app| {
        let labels = [
            ("name", app.metadata.name.clone()),
            ("namespace", app.metadata.namespace.clone()),
            ("project", app.spec.project_name().into()),
            ("dest_namespace", app.spec.destination.namespace.clone()),
            ("autosync_enabled", app.spec.automation().is_some().to_string()),
            ("sync_status", app.status.sync.status.to_string()),
            ("health_status", app.status.health.status.unwrap_or_default().to_string()),
        ];
        applications.get_or_create(&labels.into()).set(1);
    });
    let mut registry = Registry::default();
    registry.register("argocd_app_info", "Information about an Application", applications);
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
    Ok(([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text))
}
