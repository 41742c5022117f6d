//! Argo CD's `/api/v1`. A handler reads a request, calls one operation and writes its result: it decides nothing.

mod applications;
mod fields;
mod inspection;
mod projects;
mod registry;
mod request;
mod response;
mod sets;
mod syncs;

use tiphys_operations::Error;

use crate::table::Route;
use crate::{Code, Failure};

pub(crate) fn routes() -> Vec<Route> {
    let groups =
        [applications::routes, syncs::routes, inspection::routes, sets::routes, projects::routes, registry::routes];
    groups.into_iter().flat_map(|group| group()).chain(unsupported()).collect()
}

/// Argo CD's paths that say by name that they are not served here.
fn unsupported() -> Vec<Route> {
    let refusal = |what: &'static str| move || async move { Failure::from(Error::Unsupported(what.into())) };
    vec![
        Route::post("/api/v1/applications/manifestsWithFiles", refusal("rendering uploaded files")),
        Route::get("/api/v1/applications/{app}/server-side-diff", refusal("a diff of given manifests")),
        Route::get("/api/v1/applications/{app}/resource/actions", refusal("listing resource actions")),
        Route::post("/api/v1/applications/{app}/resource/actions", refusal("running a resource action")),
        Route::post("/api/v1/applications/{app}/resource/actions/v2", refusal("running a resource action")),
        Route::get("/api/v1/applications/{app}/links", refusal("listing deep links")),
        Route::get("/api/v1/applications/{app}/resource/links", refusal("listing deep links")),
        Route::get(
            "/api/v1/applications/{app}/revisions/{revision}/ocimetadata",
            refusal("an OCI artifact's metadata"),
        ),
        Route::get("/api/v1/projects/{name}/links", refusal("listing deep links")),
        Route::get("/api/v1/projects/{name}/globalprojects", refusal("listing global projects")),
        Route::get("/api/v1/repositories/{url}/oci-tags", refusal("browsing a repository")),
        Route::post("/api/v1/clusters/{id}/rotate-auth", refusal("rotating a cluster's token")),
        Route::get("/api/v1/repositories/{url}/apps", refusal("browsing a repository")),
        Route::get("/api/v1/repositories/{url}/refs", refusal("browsing a repository")),
        Route::get("/api/v1/repositories/{url}/helmcharts", refusal("browsing a repository")),
        Route::post("/api/v1/repositories/{url}/appdetails", refusal("browsing a repository")),
    ]
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let code = match error {
            Error::Denied(_) => Code::PermissionDenied,
            Error::NotFound(_) => Code::NotFound,
            Error::Invalid(_) => Code::InvalidArgument,
            Error::Precondition(_) => Code::FailedPrecondition,
            Error::Conflict(_) => Code::Aborted,
            Error::Unsupported(_) => Code::Unimplemented,
            Error::Unavailable(_) => Code::Unavailable,
        };
        Self::new(code, error.to_string())
    }
}
