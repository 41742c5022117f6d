//! Expands an ApplicationSet with what can be known from here.

use std::sync::Arc;

use futures::future::join_all;
use tiphys_fleet::{Answer, Cluster, Expansion, Input, Inputs, Limits, Need, Recipe, Step};

use crate::origins::Origins;

/// `clusters` is `None` while they are not known.
pub(crate) async fn expand(
    recipe: &Arc<Recipe>,
    clusters: Option<&Arc<[Cluster]>>,
    origins: &Origins,
    applications: usize,
) -> anyhow::Result<Expansion> {
    let mut inputs = Inputs::default();
    loop {
        let (recipe, known) = (recipe.clone(), inputs.clone());
        let expand = move || recipe.expand(&known, &Limits { applications, ..Limits::default() });
        let needs = match tokio::task::spawn_blocking(expand).await? {
            Step::Done(expansion) => return Ok(expansion),
            Step::Needs(needs) => needs,
        };
        let answers: Vec<_> = needs.into_keys().map(|need| answer(need, clusters, origins)).collect();
        inputs.extend(join_all(answers).await);
    }
}

async fn answer(need: Need, clusters: Option<&Arc<[Cluster]>>, origins: &Origins) -> (Need, Answer) {
    let answer = match (&need, clusters) {
        (Need::Clusters, Some(all)) => Answer::Known(Input::Clusters(all.clone())),
        (Need::Clusters, None) => Answer::Unknown(crate::checks::NO_CLUSTERS.into()),
        (Need::Files(remote), _) => match origins.source(remote).await {
            Ok(files) => Answer::Known(Input::Files(files)),
            Err(error) => Answer::Failed(error.0),
        },
        _ => Answer::Unknown("only `tiphys serve` asks for them".into()),
    };
    (need, answer)
}
