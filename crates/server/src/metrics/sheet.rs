//! Writes families of series straight from the controller's state, with nothing kept in between.

use std::fmt;

use prometheus_client::encoding::{
    DescriptorEncoder, EncodeCounterValue, EncodeGaugeValue, EncodeLabelSet, EncodeMetric, MetricEncoder, NoLabelSet,
};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::histogram::Histogram;

pub(super) struct Sheet<'a>(pub DescriptorEncoder<'a>);

impl Sheet<'_> {
    pub fn gauges<L: EncodeLabelSet, V: EncodeGaugeValue>(
        &mut self,
        (name, help): (&str, &str),
        rows: impl IntoIterator<Item = (L, V)>,
    ) -> fmt::Result {
        self.family((name, help), MetricType::Gauge, rows, |value, mut series| series.encode_gauge(&value))
    }

    /// The encoder adds `_total` to the name.
    pub fn counters<L: EncodeLabelSet, V: EncodeCounterValue>(
        &mut self,
        (name, help): (&str, &str),
        rows: impl IntoIterator<Item = (L, V)>,
    ) -> fmt::Result {
        self.family((name, help), MetricType::Counter, rows, |value, mut series| {
            series.encode_counter::<NoLabelSet, _, u64>(&value, None)
        })
    }

    pub fn histograms<'h, L: EncodeLabelSet>(
        &mut self,
        (name, help): (&str, &str),
        rows: impl IntoIterator<Item = (L, &'h Histogram)>,
    ) -> fmt::Result {
        self.family((name, help), MetricType::Histogram, rows, |histogram, series| histogram.encode(series))
    }

    fn family<L: EncodeLabelSet, V>(
        &mut self,
        (name, help): (&str, &str),
        kind: MetricType,
        rows: impl IntoIterator<Item = (L, V)>,
        write: impl Fn(V, MetricEncoder) -> fmt::Result,
    ) -> fmt::Result {
        let mut rows = rows.into_iter().peekable();
        if rows.peek().is_none() {
            return Ok(());
        }
        let mut family = self.0.encode_descriptor(name, help, None, kind)?;
        rows.try_for_each(|(labels, value)| write(value, family.encode_family(&labels)?))
    }
}
