//! The logs of the Pods in an Application's tree.

use std::future::ready;
use std::pin::Pin;

use futures::future::try_join_all;
use futures::stream::{BoxStream, Peekable};
use futures::{Stream, StreamExt, TryStreamExt, stream};
use http_body_util::BodyExt;
use jiff::Timestamp;
use rustc_hash::FxHashSet;
use tiphys_access::{Action, Caller, Resource};
use tiphys_cluster::{Call, Client, encode};
use tokio::io::{AsyncBufReadExt, AsyncReadExt};
use tokio_util::io::StreamReader;

use super::AppRef;
use crate::{Error, Node, Operations, Result, Tree};

const MOST_PODS_SETTING: &str = "server.maxPodLogsToRender";
const MOST_PODS: usize = 10;
/// A longer line is passed on in pieces.
const LONGEST_LINE: u64 = 1 << 20;

type Lines = BoxStream<'static, Result<LogLine>>;

/// Selects objects of the tree, and with them the Pods that they own. What is left empty selects everything.
#[derive(Clone, Debug, Default)]
pub struct LogOrder {
    pub group: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    /// Empty for each Pod's default container.
    pub container: String,
    pub follow: bool,
    /// Of the container's run before this one.
    pub previous: bool,
    pub tail_lines: Option<u64>,
    pub since_seconds: Option<u64>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    /// Only lines that hold this text or, after a `!`, that do not.
    pub filter: String,
    pub match_case: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LogLine {
    pub pod: String,
    pub time: Timestamp,
    pub content: String,
}

impl LogOrder {
    fn pods<'a>(&self, tree: &'a Tree) -> Vec<&'a Node> {
        let is_named = |Node { id, .. }: &Node| {
            [(&self.group, &id.group), (&self.kind, &id.kind), (&self.namespace, &id.namespace), (&self.name, &id.name)]
                .iter()
                .all(|(asked, value)| asked.is_empty() || asked == value)
        };
        let live = || tree.nodes.iter().filter(|node| !node.id.uid.is_empty());
        let mut chosen: FxHashSet<&str> = live().filter(|node| is_named(node)).map(|node| &*node.id.uid).collect();
        loop {
            let is_owned = |node: &&Node| node.parent_refs.iter().any(|parent| chosen.contains(&*parent.uid));
            let (count, owned): (_, Vec<_>) = (chosen.len(), live().filter(is_owned).collect());
            chosen.extend(owned.into_iter().map(|node| &*node.id.uid));
            if chosen.len() == count {
                return live().filter(|node| node.id.key().is("", "Pod") && chosen.contains(&*node.id.uid)).collect();
            }
        }
    }

    fn path(&self, pod: &Node) -> String {
        let container = Some(&self.container).filter(|name| !name.is_empty()).or(pod.containers.first());
        let options = [
            ("container", container.cloned()),
            ("follow", self.follow.then(|| "true".into())),
            ("previous", self.previous.then(|| "true".into())),
            ("tailLines", self.tail_lines.map(|count| count.to_string())),
            ("sinceSeconds", self.since_seconds.map(|seconds| seconds.to_string())),
            ("sinceTime", self.since.map(|moment| moment.to_string())),
        ];
        let query = options.iter().filter_map(|(name, value)| Some(format!("&{name}={}", encode(value.as_ref()?))));
        let (namespace, name) = (encode(&pod.id.namespace), encode(&pod.id.name));
        format!("/api/v1/namespaces/{namespace}/pods/{name}/log?timestamps=true{}", query.collect::<String>())
    }

    fn text_test(&self) -> impl Fn(&str) -> bool + use<> {
        let match_case = self.match_case;
        let fold = move |text: &str| if match_case { text.to_owned() } else { text.to_lowercase() };
        let unwanted = self.filter.strip_prefix('!');
        let (sought, is_wanted) = (fold(unwanted.unwrap_or(&self.filter)), unwanted.is_none());
        move |line| sought.is_empty() || fold(line).contains(&sought) == is_wanted
    }
}

impl Operations {
    /// Lines of several Pods come in the order of their times, or as they arrive when followed.
    pub async fn logs(
        &self,
        caller: &Caller,
        target: &AppRef,
        order: &LogOrder,
    ) -> Result<impl Stream<Item = Result<LogLine>> + Send + use<>> {
        let record = self.reach(caller, target, Action::Get)?;
        caller.require(Resource::Logs, Action::Get, &self.object_of(&record.app))?;
        let (tree, client) = (self.viewer.tree(&record).await?, self.viewer.client(&record).await?);
        let pods = order.pods(&tree);
        let most = self.engine.setup().raw_settings.get(MOST_PODS_SETTING).and_then(|text| text.trim().parse().ok());
        let most = most.unwrap_or(MOST_PODS);
        if pods.is_empty() && order.kind == "Pod" && !order.name.is_empty() {
            let application = &record.app.metadata.name;
            return Err(Error::Invalid(format!("Pod {} not found as part of application {application}", order.name)));
        }
        if pods.len() > most {
            let count = pods.len();
            return Err(Error::Invalid(format!(
                "{count} Pods are past the limit of {most} ({MOST_PODS_SETTING}); name fewer"
            )));
        }
        let opening: Vec<_> = pods.iter().map(|pod| open(&client, order, pod, pods.len() > 1)).collect();
        let each = try_join_all(opening).await?;
        let lines = if order.follow { stream::select_all(each).boxed() } else { in_order(each) };
        let (this, caller, target, passes) = (self.clone(), caller.clone(), target.clone(), order.text_test());
        let is_allowed =
            move || this.application(&caller, &target).is_ok_and(|it| this.may_read_logs(&caller, &it.app));
        Ok(lines.try_filter(move |line| ready(passes(&line.content))).take_while(move |_| ready(is_allowed())))
    }
}

/// Among several Pods, one that has no log yet says so in a line, and the others go on.
async fn open(client: &Client, order: &LogOrder, pod: &Node, has_peers: bool) -> Result<Lines> {
    let (name, until) = (pod.id.name.clone(), order.until);
    let (body, connection) = match client.stream(&Call::get(order.path(pod)).accepting("*/*")).await {
        Err(error) if has_peers => {
            let line = LogLine { pod: name, time: Timestamp::now(), content: error.to_string() };
            return Ok(stream::iter([Ok(line)]).boxed());
        }
        opened => opened?,
    };
    let reader = StreamReader::new(body.into_data_stream().map_err(std::io::Error::other));
    let lines = stream::try_unfold(
        (reader, connection, name, Timestamp::now()),
        async |(mut reader, connection, pod, last)| {
            let mut bytes = Vec::new();
            let read = (&mut reader).take(LONGEST_LINE).read_until(b'\n', &mut bytes).await;
            if read.map_err(|cause| Error::Unavailable(format!("the log of {pod} broke off: {cause}")))? == 0 {
                return Ok(None);
            }
            let text = String::from_utf8_lossy(&bytes);
            let text = text.trim_end_matches(['\n', '\r']);
            let stamped = text.split_once(' ').and_then(|(stamp, content)| Some((stamp.parse().ok()?, content)));
            let (time, content) = stamped.unwrap_or((last, text));
            Ok(Some((LogLine { pod: pod.clone(), time, content: content.into() }, (reader, connection, pod, time))))
        },
    );
    Ok(lines.try_take_while(move |line| ready(Ok(until.is_none_or(|until| line.time <= until)))).boxed())
}

fn in_order(logs: Vec<Lines>) -> Lines {
    let logs: Vec<Peekable<Lines>> = logs.into_iter().map(StreamExt::peekable).collect();
    let merged = stream::unfold(logs, async |mut logs| {
        let mut heads = Vec::new();
        for (at, log) in logs.iter_mut().enumerate() {
            heads.extend(Pin::new(log).peek().await.map(|line| (line.as_ref().ok().map(|line| line.time), at)));
        }
        let (_, earliest) = heads.into_iter().min()?;
        Some((logs[earliest].next().await?, logs))
    });
    merged.boxed()
}
