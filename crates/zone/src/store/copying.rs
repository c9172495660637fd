//! Copies every row of one store to another of the same version, whatever their databases are.

use glebe_core::Error;
use sqlx::{AssertSqlSafe, Row, SqlSafeStr, query, query_as, raw_sql};

use super::pool::Pool;
use super::{Refusal, Stored};

/// A table's name, and for each column its name and whether it is a number.
type Table = (String, Vec<(String, bool)>);

/// Claims come first. Their triggers then find no host, and the hosts bring their own sums.
async fn tables(sqlite: &Pool) -> Stored<Vec<Table>> {
    let read = query_as(
        "SELECT tables.name, columns.name, columns.type FROM sqlite_master tables, pragma_table_info(tables.name) columns
         WHERE tables.type = 'table' AND tables.name NOT LIKE 'sqlite%'
         ORDER BY tables.name <> 'claims', tables.name, columns.cid",
    );
    let rows: Vec<(String, String, String)> = read.fetch_all(sqlite).await?;
    let is_word = |name: &str| name.bytes().all(|byte| byte.is_ascii_lowercase() || b"_0123456789".contains(&byte));
    let mut all: Vec<Table> = Vec::new();
    for (table, column, kind) in rows {
        if !is_word(&table) || !is_word(&column) || !["TEXT", "BIGINT"].contains(&kind.as_str()) {
            return Err(Refusal::Broken(Error::invalid(format!("a zone's store has no column `{table}.{column}`"))));
        }
        match all.last_mut() {
            Some((name, columns)) if *name == table => columns.push((column, kind == "BIGINT")),
            _ => all.push((table, vec![(column, kind == "BIGINT")])),
        }
    }
    Ok(all)
}

/// Replaces all that `to` holds by what `from` held at one moment, or changes nothing. One of them must be SQLite.
pub(super) async fn copy(from: &Pool, to: &Pool) -> Stored<()> {
    let tables = tables(if to.is_postgres() { from } else { to }).await?;
    let (mut reading, mut writing) = (from.begin_long().await?, to.begin_long().await?);
    if from.is_postgres() {
        raw_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY").execute(&mut *reading).await?;
    }
    for (table, _) in &tables {
        raw_sql(AssertSqlSafe(format!("DELETE FROM {table}"))).execute(&mut *writing).await?;
    }
    for (table, columns) in &tables {
        let names = columns.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
        let slots = (1..=columns.len()).map(|number| format!("${number}")).collect::<Vec<_>>().join(", ");
        let insert = AssertSqlSafe(format!("INSERT INTO {table} ({names}) VALUES ({slots})")).into_sql_str();
        for row in query(AssertSqlSafe(format!("SELECT {names} FROM {table}"))).fetch_all(&mut *reading).await? {
            let mut write = query(insert.clone());
            for (index, (name, is_number)) in columns.iter().enumerate() {
                write = match is_number {
                    // It was granted once, and must not be refused now.
                    true if table == "claims" && name == "is_fact" => write.bind(1_i64),
                    true => write.bind(row.try_get::<Option<i64>, _>(index)?),
                    false => write.bind(row.try_get::<Option<String>, _>(index)?),
                };
            }
            write.execute(&mut *writing).await?;
        }
    }
    reading.commit().await?;
    Ok(writing.commit().await?)
}
