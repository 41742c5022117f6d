//! ApplicationSets as they are stored, and what one would generate.

use std::sync::Arc;

use serde_json::Value;
use tiphys_fleet::status::Trouble;
use tiphys_fleet::{Answer, Child, Inputs, Recipe, Step};

use super::Viewer;
use crate::StoredSet;
use crate::sets::expand;

impl Viewer {
    /// In no order. `None` if the hub has not let us list them.
    pub fn sets(&self) -> Option<Vec<Arc<StoredSet>>> {
        self.engine.sets.list()
    }

    /// Asks every generator of a set's `spec` now. It fails unless all of them answer.
    pub async fn generate(&self, name: &str, spec: &Value) -> Result<Vec<Child>, String> {
        let (engine, recipe, mut inputs) = (&self.engine, Arc::new(Recipe::new(spec)?), Inputs::default());
        let expansion = loop {
            match expand(recipe.clone(), inputs.clone(), engine.config.most_set_applications).await {
                Step::Done(expansion) => break expansion,
                Step::Needs(needs) => {
                    for need in needs.into_keys() {
                        let input = engine.answer(name, recipe.project(), &need, None).await;
                        inputs
                            .insert(need, input.map_or_else(|failure| Answer::Failed(failure.message), Answer::Known));
                    }
                }
            }
        };
        let refusal = expansion.refusals.into_iter().next().map(|refusal| refusal.message);
        Trouble::of_gaps(&expansion.gaps).map(|trouble| trouble.message).or(refusal).map_or(Ok(expansion.children), Err)
    }
}
