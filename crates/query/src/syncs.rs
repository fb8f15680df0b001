//! A collective, as one of its members sees it.

use std::cmp::Reverse;

use weftline_model::{self as model, Time, TrackId};

use super::Subject;
use crate::error::Result;

const MAX_MEMBERS: usize = 256;

replies! {
    pub struct Sync {
        kind: &'static str,
        region: u32,
        /// Names the tasks that it awaited, if it is one that awaits tasks.
        scope: Option<String>,
        communicator: Option<String>,
        /// The root's process.
        root: Option<u32>,
        /// How many came.
        size: usize,
        first_arrival: Time,
        /// The bytes that all members contributed.
        bytes: u64,
        /// Last arrival first. Of a large collective, the latest ones and the one who asked.
        members: Vec<Member>,
    }

    pub struct Member {
        track: u32,
        arrived: Time,
        left: Time,
        sent: u64,
        received: u64,
    }
}

impl Sync {
    /// With no member that asks, it lists all.
    pub fn describe(subject: &Subject, sync: &model::Sync, own: Option<TrackId>) -> Result<Self> {
        let mut arrivals: Vec<_> = sync.members.iter().collect();
        arrivals.sort_by_key(|arrival| Reverse(arrival.arrived));
        let listed = arrivals.iter().enumerate();
        let listed = listed.filter(|(place, arrival)| {
            *place < MAX_MEMBERS || own.is_none_or(|own| own == arrival.track)
        });
        let members = listed.map(|(_, arrival)| Member {
            track: arrival.track.0,
            arrived: arrival.arrived,
            left: arrival.left,
            sent: arrival.sent,
            received: arrival.received,
        });
        Ok(Self {
            kind: sync.kind.name(),
            region: sync.region.0,
            scope: sync.scope.map(|scope| scope.to_string()),
            communicator: subject.communicator_name(sync.communicator)?,
            root: sync.root.map(|process| process.0),
            size: arrivals.len(),
            first_arrival: sync.interval().0,
            bytes: arrivals.iter().fold(0, |sum, arrival| sum.saturating_add(arrival.sent)),
            members: members.collect(),
        })
    }
}
