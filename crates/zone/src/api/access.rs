//! Who may do what.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What a token allows. Each role includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Reads, and plans.
    Reader,
    /// Also claims room, reports hosts, and makes, changes and deletes VMs.
    Operator,
    /// Also manages children and tokens.
    Admin,
}

impl Role {
    /// As users write it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Reader => "reader",
            Self::Operator => "operator",
            Self::Admin => "admin",
        }
    }
}

impl FromStr for Role {
    type Err = &'static str;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        let found = [Self::Reader, Self::Operator, Self::Admin].into_iter().find(|role| role.word() == word);
        found.ok_or("the roles are `reader`, `operator` and `admin`")
    }
}

/// The zone, and what it takes the caller for.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Identity {
    /// What tells the zone from every other. It lasts as long as its store.
    pub id: String,
    /// The zone's name.
    pub name: String,
    /// The caller's token.
    pub token: Token,
}

/// A token, without its secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Token {
    /// What to call it.
    #[schema(pattern = "^[A-Za-z0-9_-][A-Za-z0-9._-]*$", max_length = 128)]
    pub name: String,
    /// What it allows.
    pub role: Role,
    /// The only project that it sees. An admin's token has none.
    pub project: Option<String>,
}

/// A token that was just made.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct NewToken {
    /// What it is.
    pub token: Token,
    /// What callers send. It is shown only now.
    pub secret: String,
}
