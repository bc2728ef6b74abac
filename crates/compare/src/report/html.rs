//! The report as one page. It has no scripts, and loads nothing.

use super::text::time;
use super::{Errors, LaunchReport, Map, Report, Verdict};
use quick_xml::escape::escape;
use std::fmt::{self, Formatter};

const HEAD: &str = concat!(
    "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n",
    "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n",
    "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">\n",
    "<style>\n",
    include_str!("page.css"),
    "</style>\n"
);

/// In pixels.
const MAP_SIDE: usize = 256;
const BAR_WIDTH: usize = 52;
const BAR_HEIGHT: f64 = 90.0;

impl Report {
    pub fn html(&self) -> String {
        fmt::from_fn(|f| self.page(f)).to_string()
    }

    fn page(&self, f: &mut Formatter) -> fmt::Result {
        let summary = self.summary();
        writeln!(f, "{HEAD}<title>cranecl compare: {summary}</title>\n<h1 class={:?}>{summary}</h1>", self.verdict)?;
        writeln!(f, "<p><code>{}</code></p>", escape(self.command.join(" ")))?;
        match self.tolerance {
            Some(it) => writeln!(
                f,
                "<p>Floats may differ by {} ULP, {:e} relative or {:e} absolute.</p>",
                it.ulp, it.rel, it.abs
            )?,
            None => writeln!(f, "<p>Floats are compared with the default tolerances.</p>")?,
        }
        list(f, &self.remarks())?;
        self.first_launches().try_for_each(|launch| section(f, launch))?;
        self.platform_table(f)?;
        self.kernel_table(f)?;
        if self.launches.len() > self.first_launches().count() {
            let line = |it: &LaunchReport| {
                let detail = it.differences.first().map(|first| first.first_text()).or(it.problems.first().cloned());
                format!("{}: {}", it.title(), detail.unwrap_or_default())
            };
            writeln!(
                f,
                "<details><summary>The first {} launches that are not the same</summary>",
                self.launches.len()
            )?;
            list(f, &self.launches.iter().map(line).collect::<Vec<_>>())?;
            writeln!(f, "</details>")?;
        }
        Ok(())
    }

    fn platform_table(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "<h2>Platforms</h2>\n<table><tr><th>Platform<th>Device<th>Driver<th width=25%>Time in kernels")?;
        let longest = self.platforms.iter().map(|platform| platform.nanoseconds).max().unwrap_or(0).max(1);
        for platform in &self.platforms {
            let [label, device, driver] =
                [&platform.label, &platform.device.device, &platform.device.driver].map(escape);
            let (total, share) = (time(platform.nanoseconds), 100.0 * platform.nanoseconds as f64 / longest as f64);
            writeln!(
                f,
                "<tr><td>{label}<td>{device}<td>{driver}<td>{total}<div class=time style=\"width:{share:.1}%\"></div>"
            )?;
        }
        writeln!(f, "</table>\n<div class=figures>")?;
        for platform in
            self.platforms.iter().filter(|platform| platform.errors.histogram.iter().any(|&count| count > 0))
        {
            let caption = format!("{} against {}, all launches", platform.label, self.platforms[0].label);
            histogram(f, &platform.errors, &caption)?;
        }
        writeln!(f, "</div>")
    }

    fn kernel_table(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "<h2>Kernels</h2>\n<table class=numbers><tr><th>Kernel<th>Launches<th>Different<th>Not compared")?;
        self.platforms.iter().try_for_each(|platform| write!(f, "<th>{}", escape(&platform.label)))?;
        for kernel in &self.kernels {
            write!(f, "\n<tr><td>{}<td>{}", escape(&kernel.name), kernel.counts.launches)?;
            for (count, verdict) in
                [(kernel.counts.different, Verdict::Different), (kernel.counts.trouble, Verdict::Trouble)]
            {
                if count == 0 { write!(f, "<td>0") } else { write!(f, "<td class={verdict:?}><b>{count}</b>") }?;
            }
            kernel.nanoseconds.iter().try_for_each(|&total| write!(f, "<td>{}", time(total)))?;
        }
        writeln!(f, "</table>")
    }
}

fn list(f: &mut Formatter, items: &[String]) -> fmt::Result {
    writeln!(f, "<ul>{}</ul>", items.iter().map(|item| format!("<li>{}</li>", prose(item))).collect::<String>())
}

/// Text in which backticks mark code.
fn prose(text: &str) -> String {
    let part =
        |(index, part)| if index % 2 == 1 { format!("<code>{}</code>", escape(part)) } else { escape(part).into() };
    text.split('`').enumerate().map(part).collect()
}

fn section(f: &mut Formatter, launch: &LaunchReport) -> fmt::Result {
    writeln!(f, "<section><h2 class={:?}>{}</h2>", launch.verdict, prose(&launch.title()))?;
    list(f, &launch.conclusions())?;
    for difference in &launch.differences {
        writeln!(f, "<h3>{}</h3>\n<p>{}</p>", prose(&difference.title()), escape(difference.first_text()))?;
        writeln!(f, "<p>{}</p>\n<div class=figures>", difference.errors)?;
        map(f, &difference.map)?;
        histogram(f, &difference.errors, &difference.argument)?;
        writeln!(f, "</div>")?;
    }
    if let Some(program) = &launch.program {
        writeln!(
            f,
            "<details><summary>Arguments</summary><pre>{}</pre></details>",
            escape(launch.arguments.join("\n"))
        )?;
        writeln!(f, "<details><summary>Program</summary><p>Options: <code>{}</code></p>", escape(&program.options))?;
        let end = if program.is_cut_short { "\n(The rest is left out.)" } else { "" };
        writeln!(f, "<pre>{}{end}</pre></details>", escape(&program.source))?;
    }
    writeln!(f, "</section>")
}

fn map(f: &mut Formatter, map: &Map) -> fmt::Result {
    let (columns, rows) = (map.columns, map.counts.len() / map.columns);
    let side = |length: usize| (MAP_SIDE * length / map.width.max(map.height)).max(MAP_SIDE / 8);
    writeln!(
        f,
        "<figure><svg class=map role=img width={} height={} viewBox=\"0 0 {columns} {rows}\" preserveAspectRatio=none>",
        side(map.width),
        side(map.height)
    )?;
    let most = map.counts.iter().copied().max().unwrap_or(1) as f64;
    for (cell, &count) in map.counts.iter().enumerate().filter(|(_, count)| **count > 0) {
        let (x, y, opacity) = (cell % columns, cell / columns, 0.4 + 0.6 * count as f64 / most);
        write!(f, "<rect x={x} y={y} width=1 height=1 opacity={opacity:.1} />")?;
    }
    let shape = if map.height > 1 { format!("{} × {}", map.width, map.height) } else { map.width.to_string() };
    writeln!(f, "</svg><figcaption>Where it differs, of {shape} elements</figcaption></figure>")
}

fn histogram(f: &mut Formatter, errors: &Errors, caption: &str) -> fmt::Result {
    writeln!(f, "<figure><svg role=img width={} height={}>", BAR_WIDTH * Errors::BARS.len(), BAR_HEIGHT + 34.0)?;
    let scale = |count: u64| (count as f64).ln_1p();
    let (tallest, base) = (scale(errors.histogram.into_iter().max().unwrap_or(0).max(1)), BAR_HEIGHT + 16.0);
    for (index, (count, (_, name))) in errors.histogram.into_iter().zip(Errors::BARS).enumerate() {
        let (left, height) = (index * BAR_WIDTH, (BAR_HEIGHT * scale(count) / tallest).max(1.0));
        let (middle, top) = (left + BAR_WIDTH / 2, base - height);
        write!(f, "<rect x={} y={top:.0} width={} height={height:.0} />", left + 4, BAR_WIDTH - 8)?;
        writeln!(
            f,
            "<text x={middle} y={:.0}>{count}</text><text x={middle} y={}>{name}</text>",
            top - 4.0,
            base + 14.0
        )?;
    }
    let unit = if errors.has_floats { "ULP" } else { "difference" };
    writeln!(f, "</svg><figcaption>{}: unequal numbers by {unit} (log scale)</figcaption></figure>", escape(caption))
}
