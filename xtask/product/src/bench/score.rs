//! The headline figure of each benchmark, beside its goal.

/// The bound that a figure should keep.
#[derive(Clone, Copy)]
pub enum Goal {
    AtLeast(f64),
    AtMost(f64),
}

pub struct Score {
    what: String,
    /// What answered, since an emulator's speed is not a real site's.
    against: &'static str,
    figure: f64,
    goal: Goal,
}

impl Score {
    pub fn new(what: impl Into<String>, against: &'static str, figure: f64, goal: Goal) -> Self {
        Self { what: what.into(), against, figure, goal }
    }

    /// How many times better than its goal it is. Below 1 it falls short.
    fn margin(&self) -> f64 {
        match self.goal {
            Goal::AtLeast(least) => self.figure / least,
            Goal::AtMost(most) => most / self.figure,
        }
    }
}

/// The one furthest from its goal comes first.
pub fn table(mut scores: Vec<Score>) -> String {
    scores.sort_by(|a, b| a.margin().total_cmp(&b.margin()));
    let row = |score: &Score| {
        let Score { what, against, figure, goal } = score;
        let goal = match goal {
            Goal::AtLeast(least) => format!("at least {least}"),
            Goal::AtMost(most) => format!("at most {most}"),
        };
        format!(
            "| {what} | {against} | {figure:.2} | {goal} | {} |\n",
            if score.margin() >= 1.0 { "yes" } else { "NO" }
        )
    };
    "| Figure | Against | Measured | Goal | Met |\n|---|---|---|---|---|\n".to_owned()
        + &scores.iter().map(row).collect::<String>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortfalls_come_first_and_are_marked() {
        let score = |what, figure, goal| Score::new(what, "lab", figure, goal);
        let table = table(vec![
            score("a", 1.0, Goal::AtMost(2.0)),
            score("b", 15.0, Goal::AtLeast(20.0)),
            score("c", 4.0, Goal::AtMost(2.0)),
        ]);
        let rows: Vec<_> = table.lines().skip(2).collect();
        assert_eq!(
            rows,
            [
                "| c | lab | 4.00 | at most 2 | NO |",
                "| b | lab | 15.00 | at least 20 | NO |",
                "| a | lab | 1.00 | at most 2 | yes |"
            ]
        );
    }
}
