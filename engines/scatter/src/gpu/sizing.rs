//! Choosing the table for a card: one that fits its memory too, at its costs.

use fifteen_machine::{Error, Resources, deepest_fitting};
use fifteen_shared::{ByteSize, Job, MAX_DEPTH};

use super::card::Facts;
use super::window::Windows;
use crate::Scatter;
use crate::roles::Roles;
use crate::sizing::{Costs, Sizer, Sizing};

/// The card's memory that is kept for launches, and for the driver's own needs.
const RESERVED_BYTES: u64 = 128 << 20;

// Seconds, projected from the kernel's instruction count and from memory latencies. They only rank radii.
const FOR_A_PROCESSOR_TO_MARK_AN_ENTRY: f64 = 0.45e-9;
const FOR_A_PROCESSOR_TO_LOOK_UP_A_LIST: f64 = 12e-9;
/// One thread takes the table's digest and copies it to the card.
const TO_HAND_OVER_A_BYTE: f64 = 0.25e-9;

/// The engine whose table makes the job fastest on this card, building included.
pub(super) fn scatter_for(job: &Job, resources: &Resources, card: &Facts) -> Result<Scatter, Error> {
    let resources = within_card(job, resources, card)?;
    Scatter::choosing(job, &resources, costs(job, &resources, card), |_| resources.cache.clone())
}

/// In the sizer's unit, the seconds of one core: a second on the card is one in which no core builds.
pub(super) fn costs(job: &Job, resources: &Resources, card: &Facts) -> Costs {
    let cores = resources.threads as f64;
    let passes = Windows::new(&Roles::new(job), card.bitmap_room).passes();
    let scale = cores * f64::from(passes) / f64::from(card.processors);
    Costs {
        to_mark_an_entry: scale * FOR_A_PROCESSOR_TO_MARK_AN_ENTRY,
        to_look_up_a_list: scale * FOR_A_PROCESSOR_TO_LOOK_UP_A_LIST,
        to_hand_over_a_byte: cores * TO_HAND_OVER_A_BYTE,
    }
}

/// The card holds the table and the words, which take more room on the host. So one limit serves for both.
fn within_card(job: &Job, resources: &Resources, card: &Facts) -> Result<Resources, Error> {
    let room = Resources::memory_for(card.free_bytes.saturating_sub(RESERVED_BYTES));
    let limited = Resources { memory: resources.memory.min(room), ..resources.clone() };
    let choices = |job: &Job, resources| Sizer::new(job, resources).choices();
    let least = choices(job, resources)?.iter().map(Sizing::bytes).min().unwrap_or(0);
    if least <= limited.engine_memory() {
        return Ok(limited);
    }
    let fits = |depth| choices(&job.with_depth(Some(depth)), &limited).is_ok();
    Err(Error::CardTooSmall {
        card: card.name.clone(),
        needed: ByteSize(least + RESERVED_BYTES),
        free: ByteSize(card.free_bytes),
        deepest: deepest_fitting(job.depth().unwrap_or(MAX_DEPTH), fits),
    })
}
