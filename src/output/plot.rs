//! The counts by depth as an SVG chart.

use anyhow::Result;
use fifteen_notation::published::Published;
use fifteen_shared::text::grouped;
use fifteen_shared::{Column, DepthCounts, Job};
use plotters::prelude::*;

const SIZE: (u32, u32) = (900, 560);
const COUNTED: RGBColor = RGBColor(31, 100, 190);
const PUBLISHED: RGBColor = RGBColor(150, 150, 150);

/// The counts as points on a logarithmic scale, over the published table's line where there is one.
pub fn svg(job: &Job, counts: &DepthCounts) -> Result<String> {
    let counted: Vec<_> =
        counts.rows().iter().filter(|row| row.positions > 0).map(|row| (row.depth, row.positions)).collect();
    let published = Published::find(job, Column::Positions);
    let line: Vec<_> = (0..).zip(published.iter().flat_map(|table| table.counts.clone())).collect();
    let points = || counted.iter().chain(&line);
    let deepest = points().map(|point| point.0).max().unwrap_or(0);
    let most = points().map(|point| point.1).max().unwrap_or(1);

    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .caption(
            format!(
                "{}{}: positions by depth in the {}",
                job.board(),
                job.picture().map_or("", |_| " pattern"),
                job.metric().long_name()
            ),
            ("sans-serif", 24),
        )
        .margin(20)
        .x_label_area_size(45)
        .y_label_area_size(140)
        .build_cartesian_2d(0..deepest + 1, (1..most.saturating_mul(3).max(10)).log_scale())?;
    chart
        .configure_mesh()
        .x_desc("Depth")
        .y_desc("Positions")
        .y_label_formatter(&|&count| grouped(count))
        .label_style(("sans-serif", 15))
        .light_line_style(TRANSPARENT)
        .draw()?;
    if let Some(table) = &published {
        chart
            .draw_series(LineSeries::new(line.iter().copied(), PUBLISHED.stroke_width(2)))?
            .label(format!("published ({})", table.credit))
            .legend(|(x, y)| PathElement::new([(x, y), (x + 20, y)], PUBLISHED.stroke_width(2)));
    }
    chart
        .draw_series(counted.iter().map(|&point| Circle::new(point, 4, COUNTED.filled())))?
        .label("counted")
        .legend(|(x, y)| Circle::new((x + 10, y), 4, COUNTED.filled()));
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::LowerMiddle)
        .label_font(("sans-serif", 15))
        .background_style(WHITE)
        .draw()?;
    drop(chart);
    area.present()?;
    drop(area);
    Ok(svg)
}
