//! Gives the people in view small numbers that are reused.
//!
//! People's own numbers grow for as long as a source runs, which an OSC patch or an LSL recorder
//! cannot follow.

/// The person in each slot.
#[derive(Default)]
pub struct Slots(Vec<Option<u32>>);

impl Slots {
    /// A slot for each of `people`: the one that they had, or else the lowest that is free.
    pub fn assign(&mut self, people: &[u32]) -> Vec<usize> {
        for slot in &mut self.0 {
            slot.take_if(|person| !people.contains(person));
        }
        self.0.resize(self.0.len().max(people.len()), None);
        let seat = |&person: &u32| {
            let find = |wanted| self.0.iter().position(|&slot| slot == wanted);
            let slot = find(Some(person))
                .or(find(None))
                .expect("there is a slot for everyone");
            self.0[slot] = Some(person);
            slot
        };
        people.iter().map(seat).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use itertools::Itertools;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(200))]

        #[test]
        fn people_keep_distinct_low_slots(frames in prop::collection::vec(prop::collection::btree_set(0u32..8, 0..=3), 1..20)) {
            let (mut slots, mut before) = (Slots::default(), BTreeMap::new());
            for people in frames {
                let people = Vec::from_iter(people);
                let now: BTreeMap<u32, usize> = people.iter().copied().zip(slots.assign(&people)).collect();
                prop_assert!(now.values().all_unique() && now.values().all(|&slot| slot < 3));
                prop_assert!(now.iter().all(|(person, slot)| before.get(person).is_none_or(|had| had == slot)));
                before = now;
            }
        }
    }
}
