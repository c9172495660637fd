//! When each service's newest signed report was sent, so that none counts twice.

use sqlx::query;

use super::{Store, Stored, changed};

impl Store {
    /// Refused unless it is newer than every one before.
    pub async fn stamp_report(&self, host: &str, service: &str, sent_at: i64) -> Stored<()> {
        let stamp = query(
            "INSERT INTO report_stamps VALUES ($1, $2, $3)
             ON CONFLICT (host, service) DO UPDATE SET sent_at = $3 WHERE report_stamps.sent_at < $3",
        );
        changed(stamp.bind(host).bind(service).bind(sent_at).execute(&self.pool).await?)
    }

    pub async fn prune_report_stamps(&self, cutoff: i64) -> Stored<()> {
        Ok(query("DELETE FROM report_stamps WHERE sent_at < $1").bind(cutoff).execute(&self.pool).await.map(drop)?)
    }
}
