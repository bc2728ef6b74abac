//! Moves lanes that lie a few elements apart as whole registers, and sorts them out with shuffles.

use super::split::Splitter;
use super::*;

/// A lane of one of several registers.
type Pick = (usize, u8);

impl Splitter<'_> {
    /// How many elements apart the lanes are, if shuffling pays. A write must leave no gaps.
    pub fn shuffled_step(transfer: Transfer, writes: bool) -> Option<i32> {
        let (Spread::Stride(stride), size, count) =
            (transfer.spread, transfer.element.size() as i32, i32::from(transfer.count))
        else {
            return None;
        };
        let step = stride / size;
        let is_close = if writes { step.abs() == count } else { (1..=(4 * count).min(16)).contains(&step.abs()) };
        (stride % size == 0 && is_close).then_some(step)
    }

    pub fn shuffled(&mut self, access: Move, step: i32, values: &[Value]) -> Values {
        let (element, count, lanes) =
            (access.transfer.element, i32::from(access.transfer.count), self.out.ty(access.mask).lanes);
        let (width, size) = (i32::from(lanes), element.size() as i64);
        let (lowest, length) = ((step * (width - 1)).min(0), step.abs() * (width - 1) + count);
        // The last register ends where the last lane does, so it may overlap the one before.
        let starts: Vec<_> = (0..length).step_by(lanes.into()).map(|start| start.min(length - width)).collect();
        let addresses: Values =
            starts.iter().map(|start| self.out.offset(access.address, i64::from(lowest + start) * size)).collect();
        if values.is_empty() {
            let registers: Values =
                addresses.into_iter().map(|address| self.out.read(address, element, lanes)).collect();
            if step == count {
                return self.deinterleave(&registers);
            }
            let find =
                |position: i32| ((position / width) as usize, (position - starts[(position / width) as usize]) as u8);
            let picks = |index| (0..width).map(|lane| find(lane * step + index - lowest)).collect::<Vec<_>>();
            return (0..count).map(|index| self.pick(&registers, &picks(index))).collect();
        }
        let registers = if step > 0 && values.len().is_power_of_two() {
            self.interleave(values)
        } else {
            let find = |position: i32| {
                (
                    (position % count) as usize,
                    (position / count - (position / count * 2 + 1 - width) * i32::from(step < 0)) as u8,
                )
            };
            starts
                .iter()
                .map(|&start| self.pick(values, &(start..start + width).map(find).collect::<Vec<_>>()))
                .collect()
        };
        addresses.into_iter().zip(registers).for_each(|(address, register)| self.out.write(address, element, register));
        Values::new()
    }

    /// Reads a row of 16 bytes or more for each lane, and transposes them.
    pub fn read_rows(&mut self, access: Move) -> Values {
        let (element, bytes) = (access.transfer.element, access.transfer.size());
        let register_bytes = 4 * u64::from(self.register_lanes);
        let chunk = (1 << bytes.trailing_zeros()).min(register_bytes);
        let addresses = self.lane_addresses(access, false);
        let mut results = Values::new();
        for start in (0..bytes).step_by(chunk as usize) {
            let read = |&address: &Value| {
                let address = self.out.offset(address, start as i64);
                self.out.read(address, element, (chunk / element.size()) as u8)
            };
            let mut rows: Values = addresses.iter().map(read).collect();
            while u64::from(self.out.ty(rows[0]).bytes()) < register_bytes {
                rows = rows.chunks(2).map(|pair| self.join(pair[0], pair[1])).collect();
            }
            results.extend(self.deinterleave(&rows));
        }
        results
    }

    /// From registers that hold the elements of one lane after those of another, makes one for each element.
    fn deinterleave(&mut self, registers: &[Value]) -> Values {
        let (count, lanes) = (registers.len(), usize::from(self.out.ty(registers[0]).lanes));
        if count % 2 == 1 {
            let picks = |index| {
                (0..lanes)
                    .map(|lane| lane * count + index)
                    .map(|at| (at / lanes, (at % lanes) as u8))
                    .collect::<Vec<_>>()
            };
            return (0..count).map(|index| self.pick(registers, &picks(index))).collect();
        }
        if lanes == 8 && self.register_lanes == 8 {
            return self.deinterleave_within_halves(registers);
        }
        let [even, odd] = [0, 1].map(|first| {
            let pattern: Vec<_> = (0..lanes as u8).map(|lane| 2 * lane + first).collect();
            let halved: Values =
                registers.chunks(2).map(|pair| self.out.shuffle(pair[0], pair[1], pattern.clone())).collect();
            self.deinterleave(&halved)
        });
        even.into_iter().zip(odd).flat_map(|(even, odd)| [even, odd]).collect()
    }

    /// For registers whose shuffles are cheap only within each half. That leaves the lanes out of order, which one
    /// shuffle for each result puts right.
    fn deinterleave_within_halves(&mut self, registers: &[Value]) -> Values {
        let (ways, order) = if registers.len().is_multiple_of(4) {
            (4, [0, 4, 1, 5, 2, 6, 3, 7])
        } else {
            (2, [0, 1, 4, 5, 2, 3, 6, 7])
        };
        let column = |first: u8| {
            let mut sorted = Values::from_slice(registers);
            for level in 0..ways / 2 {
                let pattern = [0, 2, 8, 10, 4, 6, 12, 14].map(|lane| lane + (first >> level & 1));
                sorted = sorted.chunks(2).map(|pair| self.out.shuffle(pair[0], pair[1], pattern.into())).collect();
            }
            let ordered: Values =
                sorted.into_iter().map(|register| self.out.shuffle(register, register, order.into())).collect();
            self.deinterleave(&ordered)
        };
        let columns: Vec<_> = (0..ways).map(column).collect();
        (0..registers.len()).map(|index| columns[index % columns.len()][index / columns.len()]).collect()
    }

    /// The opposite, for a power of two of them.
    fn interleave(&mut self, elements: &[Value]) -> Values {
        if elements.len() == 1 {
            return elements.into();
        }
        let lanes = self.out.ty(elements[0]).lanes;
        let [even, odd] =
            [0, 1].map(|first| self.interleave(&elements[first..].iter().copied().step_by(2).collect::<Values>()));
        let zipped =
            |half: u8| (0..lanes).map(|lane| half * lanes / 2 + lane / 2 + lane % 2 * lanes).collect::<Vec<_>>();
        even.into_iter()
            .zip(odd)
            .flat_map(|(even, odd)| [0, 1].map(|half| self.out.shuffle(even, odd, zipped(half))))
            .collect()
    }

    /// Makes a register of any lanes of others, merging them in one at a time.
    pub fn pick(&mut self, registers: &[Value], picks: &[Pick]) -> Value {
        let mut used: Vec<_> = picks.iter().map(|pick| pick.0).collect();
        used.sort_unstable();
        used.dedup();
        let lanes = picks.len() as u8;
        let mut merged = registers[used[0]];
        // Where each lane is in `merged`, if it is there yet.
        let mut places: Vec<_> = picks.iter().map(|pick| pick.1).collect();
        for &next in &used[usize::from(used.len() > 1)..] {
            let pattern: Vec<_> = picks
                .iter()
                .zip(&places)
                .map(|(pick, &place)| if pick.0 == next && next != used[0] { lanes + pick.1 } else { place })
                .collect();
            places = (0..lanes).collect();
            if pattern != places {
                merged = self.out.shuffle(merged, registers[next], pattern);
            }
        }
        merged
    }
}
