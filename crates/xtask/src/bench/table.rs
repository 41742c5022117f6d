//! Figures, printed side by side.

use std::fmt;

/// Labelled figures, in the order in which they were taken.
#[derive(Default)]
pub struct Figures(Vec<(String, f64)>);

impl Figures {
    pub fn add(&mut self, label: impl Into<String>, figure: f64) {
        let label = label.into();
        eprintln!("  {label}: {}", rounded(figure));
        self.0.push((label, figure));
    }

    fn get(&self, label: &str) -> Option<f64> {
        self.0.iter().find(|(other, _)| other == label).map(|(_, figure)| *figure)
    }
}

/// One column for each run. With two, a third gives the first as a multiple of the second.
pub struct Table {
    pub title: String,
    pub columns: Vec<(String, Figures)>,
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let heads: String = self.columns.iter().map(|(head, _)| format!("{head:>18}")).collect();
        writeln!(f, "\n{}\n{:48}{heads}{}", self.title, "", if self.columns.len() == 2 { "     Ratio" } else { "" })?;
        let fullest = self.columns.iter().map(|(_, figures)| &figures.0).max_by_key(|figures| figures.len());
        for (label, _) in fullest.into_iter().flatten() {
            let row: Vec<_> = self.columns.iter().map(|(_, figures)| figures.get(label)).collect();
            write!(f, "{label:48}")?;
            row.iter().try_for_each(|figure| write!(f, "{:>18}", figure.map(rounded).unwrap_or_default()))?;
            match row[..] {
                [Some(first), Some(second)] if second > 0.0 => writeln!(f, "{:>10.1}", first / second)?,
                _ => writeln!(f)?,
            }
        }
        Ok(())
    }
}

/// To about three digits.
fn rounded(figure: f64) -> String {
    let decimals = [100.0, 10.0, 1.0].iter().filter(|bound| figure.abs() < **bound).count();
    format!("{figure:.*}", if figure.fract() == 0.0 { 0 } else { decimals })
}

pub fn median(mut figures: Vec<f64>) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures.get(figures.len() / 2).copied().unwrap_or(f64::NAN)
}
