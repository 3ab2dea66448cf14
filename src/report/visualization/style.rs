//! The appearance of nodes in every format. Each style has its own symbol as well as a color.

use anstyle::{AnsiColor, Style};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum NodeStyle {
    Source,
    Operation,
    Cache,
    Action,
    PendingMark,
    Truncation,
    IneffectiveTruncation,
    Summary,
    Released,
}

use NodeStyle::*;

pub const LOOP_CARRIED_COLOR: &str = "#2563eb";
pub const LOOP_CARRIED_LEGEND: &str = "loop-carried";

pub struct Appearance {
    pub css_class: &'static str,
    pub symbol: char,
    /// The colors for the light and the dark theme.
    pub light: &'static str,
    pub dark: &'static str,
    pub terminal: Style,
}

impl NodeStyle {
    pub const ALL: [Self; 9] = [
        Source,
        Operation,
        Cache,
        Action,
        PendingMark,
        Truncation,
        IneffectiveTruncation,
        Summary,
        Released,
    ];

    pub fn get_appearance(self) -> Appearance {
        use AnsiColor::*;
        let (plain, color) = (Style::new(), AnsiColor::on_default);
        let (css_class, symbol, light, dark, terminal) = match self {
            Source => ("initial", '○', "#1f2328", "#e6edf3", plain),
            Operation => ("operation", '●', "#1f2328", "#e6edf3", plain),
            Cache => ("cache", '■', "#0e7490", "#56d4dd", color(Cyan)),
            Action => ("action", '►', "#7c3aed", "#c4a7ff", color(Magenta)),
            PendingMark => ("pending", '◆', "#9a6700", "#e3b341", color(Yellow)),
            Truncation => ("truncation", '✂', "#1a7f37", "#56d364", color(Green).bold()),
            IneffectiveTruncation => ("ineffective", '✗', "#cf222e", "#ff7b72", color(Red).bold()),
            Summary => ("summary", '⋮', "#59636e", "#9ea7b3", plain),
            Released => ("released", '◌', "#8c959f", "#6e7681", plain.dimmed()),
        };
        Appearance { css_class, symbol, light, dark, terminal }
    }

    /// Returns `None` for a style whose rows need no legend entry.
    pub fn get_legend_text(self) -> Option<&'static str> {
        match self {
            Source | Summary => None,
            PendingMark => Some("pending checkpoint"),
            IneffectiveTruncation => Some("ineffective truncation"),
            Released => Some("removed from lineage"),
            Operation | Cache | Action | Truncation => Some(self.get_appearance().css_class),
        }
    }

    /// An emphasized row gives its node a thick outline, and is the last to be omitted.
    pub fn is_emphasized(self) -> bool {
        matches!(self, PendingMark | Truncation | IneffectiveTruncation)
    }
}
