"""From runs to statistics, figures and reports."""
