//! What Git holds, and the random commits that change it.
//!
//! No name is used twice, so an object is wanted from its first commit until the one that removes it, and never again.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::OUTCOME;

/// On an object: the commit that last changed it. On a hook: the commit that last changed its Application.
pub const RELEASE: &str = "testbed.tiphys.dev/release";
/// On a hook: its Application and stage, since its name may be generated.
pub const HOOK_ID: &str = "testbed.tiphys.dev/hook";
pub const NAMESPACE: &str = "work";
pub const KINDS: [&str; 3] = ["v1/ConfigMap", "apps/v1/Deployment", "v1/ServiceAccount"];

const STAGES: [&str; 3] = ["PreSync", "Sync", "PostSync"];
const DECLARED_PER_CLUSTER: usize = 2;
const MOST_PASSING: usize = 4;
const MOST_OBJECTS: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Origin {
    Declared,
    /// By the ApplicationSet, for the whole run.
    Generated,
    /// By the ApplicationSet, until a commit removes its folder.
    Passing,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    pub kind: &'static str,
    pub release: u32,
    wave: i8,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Application {
    pub cluster: String,
    pub release: u32,
    pub objects: BTreeMap<String, Object>,
    stages: Vec<&'static str>,
    origin: Origin,
}

#[derive(Debug, PartialEq)]
pub struct Fleet {
    pub applications: BTreeMap<String, Application>,
    pub commits: u32,
    clusters: Vec<String>,
    names: u32,
    random: Rng,
}

impl Fleet {
    pub fn new(clusters: &[&str], random: Rng) -> Self {
        let clusters: Vec<_> = clusters.iter().map(|name| (*name).to_owned()).collect();
        let mut fleet =
            Self { applications: BTreeMap::new(), commits: 1, clusters: clusters.clone(), names: 0, random };
        for cluster in clusters {
            for origin in [Origin::Declared; DECLARED_PER_CLUSTER].into_iter().chain([Origin::Generated]) {
                fleet.add_application(&cluster, origin);
            }
        }
        fleet
    }

    /// Makes the next commit's changes, and says what they are.
    pub fn change(&mut self) -> Vec<String> {
        self.commits += 1;
        (0..self.random.u8(1..=3)).filter_map(|_| self.edit()).collect()
    }

    /// The names of all Applications and their objects.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.applications.iter().flat_map(|(name, application)| application.objects.keys().chain([name]))
    }

    /// Each Application's one file.
    pub fn files(&self) -> impl Iterator<Item = (String, String)> {
        self.applications.iter().map(|(name, application)| {
            let objects = application.objects.iter().map(|(name, object)| object.manifest(name));
            let documents: Vec<_> =
                objects.chain(application.hooks(name)).map(|object| tiphys_yaml::to_string(&object)).collect();
            (format!("{}/all.yaml", application.folder(name)), documents.join("---\n"))
        })
    }

    /// What is applied to the hub by hand: the declared Applications, and the set that makes the others.
    pub fn roots(&self, url: &str) -> Vec<Value> {
        let application = |name: &str, folder: &str, cluster: &str| {
            json!({
                "metadata": {"name": name, "finalizers": ["resources-finalizer.argocd.argoproj.io"]},
                "spec": {
                    "project": "default",
                    "source": {"repoURL": url, "targetRevision": "main", "path": folder},
                    "destination": {"name": cluster, "namespace": NAMESPACE},
                    "syncPolicy": {"automated": {"prune": true, "selfHeal": true}},
                },
            })
        };
        let set = json!({"metadata": {"name": "generated"}, "spec": {
            "goTemplate": true,
            "generators": [{"git": {"repoURL": url, "revision": "main", "directories": [{"path": "apps/generated/*/*"}]}}],
            "template": application("{{ .path.basename }}", "{{ .path.path }}", "{{ index .path.segments 2 }}"),
        }});
        let declared = self.applications.iter().filter(|(_, it)| it.origin == Origin::Declared);
        let declared = declared.map(|(name, it)| ("Application", application(name, &it.folder(name), &it.cluster)));
        let typed = |(kind, mut object): (&str, Value)| {
            (object["apiVersion"], object["kind"]) = ("argoproj.io/v1alpha1".into(), kind.into());
            object
        };
        declared.chain([("ApplicationSet", set)]).map(typed).collect()
    }

    /// `None` if the edit that was drawn is not possible now.
    fn edit(&mut self) -> Option<String> {
        let name = self.pick(|_, _| true)?;
        match self.random.u8(..20) {
            0..4 => {
                let (object, wave, release) = (self.pick_object(&name)?, self.random.i8(-1..=1), self.commits);
                let changed = self.touch(&name)?.objects.get_mut(&object)?;
                (changed.wave, changed.release) = (wave, release);
                Some(format!("change {object}"))
            }
            4..8 if self.applications[&name].objects.len() < MOST_OBJECTS => self.add_object(&name),
            4..11 => {
                let object = self.pick_object(&name)?;
                self.touch(&name)?.objects.remove(&object);
                Some(format!("remove {object}"))
            }
            11..15 => self.move_object(&name),
            15..17 if self.has_room() => {
                let cluster = self.random.choice(&self.clusters)?.clone();
                Some(format!("add {}", self.add_application(&cluster, Origin::Passing)))
            }
            15..19 => {
                let name = self.pick(|_, it| it.origin == Origin::Passing)?;
                let heir = self.random.bool().then(|| self.move_object(&name)).flatten();
                self.applications.remove(&name);
                Some(heir.into_iter().chain([format!("remove {name}")]).collect::<Vec<_>>().join(", "))
            }
            _ => {
                for name in self.applications.keys().cloned().collect::<Vec<_>>() {
                    self.touch(&name);
                }
                Some("release everything".into())
            }
        }
    }

    fn has_room(&self) -> bool {
        self.applications.values().filter(|it| it.origin == Origin::Passing).count() < MOST_PASSING
    }

    fn add_application(&mut self, cluster: &str, origin: Origin) -> String {
        let name = self.new_name("app");
        let is_first = self.applications.is_empty();
        let stages = STAGES.into_iter().filter(|_| self.random.bool() || is_first).collect();
        let application = Application { cluster: cluster.into(), release: 0, objects: BTreeMap::new(), stages, origin };
        self.applications.insert(name.clone(), application);
        for _ in 0..3 {
            self.add_object(&name);
        }
        name
    }

    fn add_object(&mut self, application: &str) -> Option<String> {
        // ServiceAccounts are rare, so that their kind keeps entering and leaving an Application.
        let kind = KINDS[self.random.choice([0, 0, 0, 1, 1, 2])?];
        let (name, object) =
            (self.new_name("object"), Object { kind, release: self.commits, wave: self.random.i8(-1..=1) });
        self.touch(application)?.objects.insert(name.clone(), object);
        Some(format!("add {name} to {application}"))
    }

    fn move_object(&mut self, from: &str) -> Option<String> {
        let (name, cluster) = (self.pick_object(from)?, self.applications.get(from)?.cluster.clone());
        let to = if self.random.u8(..4) == 0 && self.has_room() {
            self.add_application(&cluster, Origin::Passing)
        } else {
            self.pick(|other, it| other != from && it.cluster == cluster)?
        };
        let object = self.touch(from)?.objects.remove(&name)?;
        self.touch(&to)?.objects.insert(name.clone(), object);
        Some(format!("move {name} from {from} to {to}"))
    }

    /// Starts a new release. One ConfigMap always changes with it, since a changed hook alone starts no sync.
    fn touch(&mut self, name: &str) -> Option<&mut Application> {
        let (application, release) = (self.applications.get_mut(name)?, self.commits);
        application.release = release;
        application.objects.insert(format!("{name}-release"), Object { kind: KINDS[0], release, wave: 0 });
        Some(application)
    }

    fn pick(&mut self, suits: impl Fn(&str, &Application) -> bool) -> Option<String> {
        let suitable: Vec<_> = self.applications.iter().filter(|(name, it)| suits(name, it)).collect();
        self.random.choice(suitable).map(|(name, _)| name.clone())
    }

    fn pick_object(&mut self, application: &str) -> Option<String> {
        let names = self.applications.get(application)?.objects.keys();
        self.random.choice(names.filter(|name| !name.starts_with(application)).collect::<Vec<_>>()).cloned()
    }

    fn new_name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}-{}", self.names)
    }
}

impl Application {
    /// The ids of the hooks that each release must run once.
    pub fn hook_ids(&self, name: &str) -> impl Iterator<Item = String> {
        self.stages.iter().map(move |stage| format!("{name}-{}", stage.to_lowercase()))
    }

    /// Each stage's hook is cleaned up in another way.
    pub fn hooks(&self, name: &str) -> impl Iterator<Item = Value> {
        self.stages.iter().zip(self.hook_ids(name)).map(|(stage, id)| {
            let (naming, value, policy) = match *stage {
                "PreSync" => ("name", id.clone(), "BeforeHookCreation"),
                "Sync" => ("name", id.clone(), "HookSucceeded,BeforeHookCreation"),
                _ => ("generateName", format!("{id}-"), "HookSucceeded"),
            };
            let annotations = json!({
                "argocd.argoproj.io/hook": stage, "argocd.argoproj.io/hook-delete-policy": policy,
                HOOK_ID: id, RELEASE: self.release.to_string(), OUTCOME: "slow",
            });
            json!({
                "apiVersion": "batch/v1", "kind": "Job", "metadata": {naming: value, "annotations": annotations},
                "spec": {"template": {"spec": {"restartPolicy": "Never", "containers": containers(self.release)}}},
            })
        })
    }

    fn folder(&self, name: &str) -> String {
        let group = if self.origin == Origin::Declared { "declared" } else { "generated" };
        format!("apps/{group}/{}/{name}", self.cluster)
    }
}

impl Object {
    pub fn manifest(&self, name: &str) -> Value {
        let (version, kind) = self.kind.rsplit_once('/').unwrap_or_default();
        let annotations = json!({
            "argocd.argoproj.io/sync-wave": self.wave.to_string(), RELEASE: self.release.to_string(), OUTCOME: "slow",
        });
        let mut object =
            json!({"apiVersion": version, "kind": kind, "metadata": {"name": name, "annotations": annotations}});
        match kind {
            "ConfigMap" => object["data"] = json!({"release": self.release.to_string()}),
            "Deployment" => {
                let labels = json!({"app": name});
                let pod = json!({"metadata": {"labels": labels}, "spec": {"containers": containers(self.release)}});
                object["spec"] = json!({"selector": {"matchLabels": labels}, "template": pod});
            }
            _ => {}
        }
        object
    }
}

fn containers(release: u32) -> Value {
    json!([{"name": "main", "image": format!("example.com/main:{release}")}])
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_seed_gives_one_history_in_which_no_name_returns_and_each_change_is_a_release() {
        let [mut fleet, mut twin] = [(); 2].map(|()| Fleet::new(&["a", "b"], Rng::with_seed(7)));
        let (mut removed, mut verbs) = (BTreeSet::new(), BTreeSet::new());
        for _ in 0..500 {
            let (names, before) = (fleet.names().cloned().collect::<BTreeSet<_>>(), fleet.applications.clone());
            let edits = fleet.change();
            assert_eq!(edits, twin.change());
            verbs.extend(edits.iter().filter_map(|edit| edit.split(['-', ' ']).next().map(str::to_owned)));

            let now: BTreeSet<_> = fleet.names().cloned().collect();
            assert_eq!(now.len(), fleet.names().count(), "an object has one owner");
            removed.extend(&names - &now);
            assert!(now.is_disjoint(&removed));
            let mut changed = fleet.applications.iter().filter(|(name, it)| before.get(*name) != Some(it));
            assert!(changed.all(|(name, it)| it.objects[&format!("{name}-release")].release == fleet.commits));
        }
        assert_eq!(Vec::from_iter(verbs), ["add", "change", "move", "release", "remove"]);
    }
}
