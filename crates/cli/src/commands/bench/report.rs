//! The tables of times.

use super::worker::Figures;
use std::fmt;

#[derive(serde::Serialize)]
pub struct Times {
    platforms: Vec<String>,
    rows: Vec<Row>,
    pub failures: Vec<String>,
}

#[derive(serde::Serialize)]
struct Row {
    figure: String,
    name: String,
    /// One for each platform.
    seconds: Vec<Option<f64>>,
}

impl Row {
    /// The time of the fastest of these platforms over that of the first platform.
    fn speed_up(&self, over: std::ops::Range<usize>) -> Option<f64> {
        Some(self.seconds[over].iter().flatten().copied().reduce(f64::min)? / self.seconds[0]?)
    }
}

fn geometric_mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (count, sum) = values.fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value.ln()));
    (count > 0.0).then(|| f64::exp(sum / count))
}

impl Times {
    pub fn new(platforms: Vec<String>) -> Self {
        Self { platforms, rows: Vec::new(), failures: Vec::new() }
    }

    /// Keeps the best time of each figure.
    pub fn record(&mut self, column: usize, job: &str, figures: Figures) {
        for (figure, name, seconds) in figures {
            let name = name.unwrap_or_else(|| job.into());
            let index =
                self.rows.iter().position(|row| row.figure == figure && row.name == name).unwrap_or_else(|| {
                    self.rows.push(Row { figure, name, seconds: vec![None; self.platforms.len()] });
                    self.rows.len() - 1
                });
            let best = &mut self.rows[index].seconds[column];
            *best = Some(best.map_or(seconds, |best| best.min(seconds)));
        }
    }

    /// Forgets the job's times on that platform, and gives the message.
    pub fn record_failure(&mut self, column: usize, job: &str, error: &anyhow::Error) -> &str {
        self.rows.iter_mut().filter(|row| row.name == job).for_each(|row| row.seconds[column] = None);
        self.failures.push_mut(format!("{job} on {}: {error:#}", self.platforms[column]))
    }

    fn table(&self, figure: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows: Vec<_> = self.rows.iter().filter(|row| row.figure == figure).collect();
        let (others, is_compared) = (1..self.platforms.len(), self.platforms.len() > 1);
        let line = |name: &str, seconds: Vec<Option<f64>>, ratio: Option<f64>| {
            let times =
                seconds.into_iter().map(|time| time.map_or("failed".into(), |time| format!("{:.4}", time * 1e3)));
            [name.to_owned()].into_iter().chain(times).chain(ratio.map(|ratio| format!("{ratio:.2}x"))).collect()
        };
        let mean_speed_up =
            |over: std::ops::Range<usize>| geometric_mean(rows.iter().filter_map(|row| row.speed_up(over.clone())));
        // Means over different rows could not be compared.
        let complete = || rows.iter().filter(|row| row.seconds.iter().all(Option::is_some));
        let mean = |column: usize| geometric_mean(complete().filter_map(|row| row.seconds[column]));

        let header = [format!("{figure} (ms)")].into_iter().chain(self.platforms.clone());
        let mut lines = vec![header.chain(is_compared.then(|| "vs best".into())).collect()];
        lines.extend(rows.iter().map(|row| line(&row.name, row.seconds.clone(), row.speed_up(others.clone()))));
        lines.push(line(
            "geometric mean",
            (0..self.platforms.len()).map(mean).collect(),
            mean_speed_up(others.clone()),
        ));
        writeln!(f, "{}", crate::table::render(lines))?;

        let ratios = rows.iter().filter_map(|row| Some((row.speed_up(others.clone())?, &row.name)));
        if let Some((worst, name)) = ratios.min_by(|a, b| a.0.total_cmp(&b.0)) {
            let over =
                |column: usize| Some(format!("{:.2}x {}", mean_speed_up(column..column + 1)?, self.platforms[column]));
            let each = others.filter_map(over).collect::<Vec<_>>().join(", ");
            writeln!(f, "speed-up of {}: {each}; worst {worst:.2}x ({name})", self.platforms[0])?;
        }
        writeln!(f)
    }
}

impl fmt::Display for Times {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_first =
            |(index, row): &(usize, &Row)| self.rows[..*index].iter().all(|earlier| earlier.figure != row.figure);
        self.rows.iter().enumerate().filter(is_first).try_for_each(|(_, row)| self.table(&row.figure, f))
    }
}
