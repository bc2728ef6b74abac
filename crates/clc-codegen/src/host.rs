//! Serves the sites of compiled code: accesses whose guard failed, host functions and `printf`.

use crate::frame;
use crate::geometry::coordinates;
use crate::image::STRAY_COORDINATE_BITS;
use crate::ir::*;
use crate::launch::{Fault, FaultKind, PRINTF_BUFFER_SIZE, lock};
use crate::vectorise::{Request, Row, Site, Usage};
use crate::worker::{Frame, Worker};
use smallvec::SmallVec;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;

/// What `frame::HANDLER` points to.
///
/// # Safety
/// Only compiled code calls it, with the frame that `worker::run` set up.
pub unsafe extern "C" fn handle(frame: Frame) {
    // SAFETY: the worker outlives the call of the compiled code, and is not used during it.
    let worker = unsafe { &mut *(frame.get(frame::WORKER) as *mut Worker) };
    let (launch, number) = (worker.launch, frame.get_as(frame::SITE, Scalar::I32) as usize);
    let site = &worker.variant.needs.sites[number];
    if catch_unwind(AssertUnwindSafe(|| Call { worker, site, number }.serve())).is_err() {
        frame.set(frame::ANSWER, frame.address(frame::SINK));
        launch.report().failed = true;
    }
}

pub struct Call<'a, 'b> {
    pub worker: &'b mut Worker<'a>,
    pub site: &'a Site,
    pub number: usize,
}

/// A pointer that one lane holds.
#[derive(Clone, Copy)]
pub struct Pointer {
    pub object: ObjectId,
    pub offset: u64,
    pub lane: u64,
}

impl Call<'_, '_> {
    #[inline]
    pub fn get(&self, row: Row, lane: u64) -> u64 {
        let frame = self.worker.frame;
        match row {
            Row::Constant(bits) => bits,
            Row::Linear(at, scalar, stride) => {
                frame.get_as(at, scalar).wrapping_add_signed(lane as i64 * i64::from(stride)) & scalar.ones()
            }
            Row::Vector(at, scalar) => frame.get(at + lane * Element::of(scalar).size()) & scalar.ones(),
        }
    }

    #[inline]
    pub fn set(&self, row: Row, lane: u64, bits: u64) {
        if let Row::Vector(at, scalar) = row {
            let bytes = if scalar == Scalar::Bool { bits.wrapping_neg() } else { bits }.to_le_bytes();
            if scalar.is_wide() {
                self.worker.frame.copy(at + lane * 8, &bytes)
            } else {
                self.worker.frame.copy(at + lane * 4, &bytes[..4])
            }
        }
    }

    #[inline]
    fn serve(&mut self) {
        let Request::Probe(probe, number) = self.site.request else { return self.serve_lanes() };
        let mut checker = self.worker.checker.take().expect("a checked launch has a checker");
        checker.serve(self, probe, number);
        self.worker.checker = Some(checker);
    }

    #[inline(never)]
    fn serve_lanes(&mut self) {
        let (Site { request, operands, results, .. }, launch) = (self.site, self.worker.launch);
        let module = &launch.kernel.module;
        let mut mask = operands.first().map_or(1, |&row| self.get(row, 0));
        while mask != 0 {
            let lane = u64::from(mask.trailing_zeros());
            mask &= mask - 1;
            let args: SmallVec<[_; 18]> = operands.iter().skip(1).map(|&row| self.get(row, lane)).collect();
            let pointer = || Pointer { object: ObjectId(args[0] as u32), offset: args[1], lane };
            match *request {
                Request::Locate { size, usage } => return self.locate(pointer(), size, usage),
                Request::Transfer { access, usage } => self.transfer(pointer(), access, usage, &args[2..]),
                Request::Host(index) => self.set(results[0], lane, (module.host_functions[index as usize].call)(&args)),
                Request::Print(index) => {
                    let status = self.print(&*module.prints[index as usize], &args, lane);
                    self.set(results[0], lane, status as u64);
                }
                Request::Probe(..) => unreachable!("a probe has one lane"),
                Request::Stopped => {
                    self.report(FaultKind::Stopped, lane, || "stopped while it was running here".into())
                }
            }
        }
    }

    /// The address of a byte that is inside its object.
    fn address(&self, Pointer { object, offset, lane }: Pointer) -> u64 {
        let variant = self.worker.variant;
        let within = variant.needs.privates[object.index()]
            .map_or(offset, |private| private.locate(lane, offset, variant.plan.lanes));
        self.worker.extent(object).0 + within
    }

    /// The pointer with its real object, if it has this many bytes of one before it.
    pub fn check(&self, pointer: Pointer, size: u64) -> Option<Pointer> {
        self.check_for(pointer, size, Usage::Read)
    }

    fn check_for(&self, pointer: Pointer, size: u64, usage: Usage) -> Option<Pointer> {
        let fits = |pointer: &Pointer| {
            self.worker
                .room(pointer.object, usage != Usage::Read)
                .checked_sub(size)
                .is_some_and(|last| pointer.offset <= last)
        };
        if pointer.object != ObjectId::ANYWHERE {
            return Some(pointer).filter(fits);
        }
        let (needs, homes) = (&self.worker.variant.needs, &self.worker.launch.kernel.layout.homes);
        let is_candidate = |&object: &ObjectId| {
            !matches!(homes[object.index()], frame::Home::Record) || needs.escaping.contains(&object)
        };
        let relative = |object| {
            let start = Pointer { object, offset: 0, ..pointer };
            Pointer { offset: pointer.offset.wrapping_sub(self.address(start)), ..start }
        };
        (1..homes.len())
            .map(ObjectId::new)
            .filter(is_candidate)
            .map(relative)
            .find(fits)
            .or_else(|| self.is_shared(pointer.offset, size).then_some(pointer))
    }

    fn is_shared(&self, address: u64, size: u64) -> bool {
        let ranges = self.worker.launch.shared.as_deref().unwrap_or_default();
        let nearest = ranges[..ranges.partition_point(|&(start, _)| start as u64 <= address)].last();
        nearest
            .is_some_and(|&(start, length)| length.checked_sub(size).is_some_and(|last| address - start as u64 <= last))
    }

    fn locate(&self, pointer: Pointer, size: u64, usage: Usage) {
        let frame = self.worker.frame;
        let address = match self.check_for(pointer, size, usage).map(|pointer| self.address(pointer)) {
            Some(address) if usage == Usage::Update && address % size != 0 => {
                self.report(FaultKind::StrayWrite, pointer.lane, || {
                    format!("misaligned atomic on {}", self.describe(pointer, size))
                });
                frame.address(frame::SINK)
            }
            Some(address) => address,
            None => {
                self.report_stray(pointer, size, usage);
                frame.set(frame::SINK, 0);
                frame.address(if usage == Usage::Read { frame::ZEROS } else { frame::SINK })
            }
        };
        frame.set(frame::ANSWER, address);
    }

    fn transfer(&self, pointer: Pointer, access: Access, usage: Usage, values: &[u64]) {
        let Some(start) = self.check_for(pointer, access.size(), usage) else {
            self.site.results.iter().for_each(|&row| self.set(row, pointer.lane, 0));
            return self.report_stray(pointer, access.size(), usage);
        };
        let size = access.element.size() as usize;
        for index in 0..access.count.into() {
            let address = self.address(Pointer { offset: start.offset + (index * size) as u64, ..start }) as *mut u8;
            let mut bytes = values.get(index).map_or([0; 8], |bits| bits.to_le_bytes());
            let (from, to) =
                if usage == Usage::Read { (address, bytes.as_mut_ptr()) } else { (bytes.as_mut_ptr(), address) };
            // SAFETY: the element is inside one of the launch's objects.
            unsafe { to.copy_from_nonoverlapping(from, size) };
            if usage == Usage::Read {
                self.set(self.site.results[index], pointer.lane, access.element.decode(&bytes));
            }
        }
    }

    fn print(&mut self, print: &dyn Print, args: &[u64], lane: u64) -> i32 {
        let text = |object: u64, offset: u64| {
            let pointer = Pointer { object: ObjectId(object as u32), offset, lane };
            let Some(start) = self.check(pointer, 1) else {
                self.report_stray(pointer, 1, Usage::Read);
                return Vec::new();
            };
            // SAFETY: the offset is inside one of the launch's objects.
            let byte = |offset| unsafe { *(self.address(Pointer { offset, ..start }) as *const u8) };
            (start.offset..self.worker.extent(start.object).1)
                .map(byte)
                .take_while(|&byte| byte != 0)
                .take(PRINTF_BUFFER_SIZE)
                .collect()
        };
        let mut output = Vec::new();
        print.render(args, &text, &mut output);
        if self.worker.launch.printed_bytes.fetch_add(output.len() as u64, Relaxed) + output.len() as u64
            > PRINTF_BUFFER_SIZE as u64
        {
            return -1;
        }
        self.worker.printed.extend(output);
        0
    }

    fn describe(&self, pointer: Pointer, size: u64) -> String {
        let (Pointer { object, offset, .. }, module) = (pointer, &self.worker.launch.kernel.module);
        let (Object { name, element_size, storage }, (base, length)) =
            (&module.objects[object.index()], self.worker.extent(object));
        let (unit, offset) = ((*element_size).max(1), offset as i64);
        let index = offset.div_euclid(unit as i64);
        match storage {
            Storage::Anywhere if (0..4096).contains(&offset) => format!("{size} bytes through a null pointer"),
            Storage::Anywhere => format!("{size} bytes at {offset:#x}, which is in none of the kernel's objects"),
            _ if self.is_stray_pixel(pointer) => {
                let [x, y, z] =
                    [1, 2, 3].map(|axis| offset << (64 - axis * STRAY_COORDINATE_BITS) >> (64 - STRAY_COORDINATE_BITS));
                format!("pixel ({x}, {y}, {z}) of {name}")
            }
            Storage::Argument(_) if base == 0 => format!("{name}[{index}], but {name} is NULL"),
            _ if offset % unit as i64 == 0 && size <= unit => {
                format!("{name}[{index}], whose length is {}", length / unit)
            }
            _ => format!(
                "{size} bytes at byte {offset} of {name} (index {index}), whose length is {} ({length} bytes)",
                length / unit
            ),
        }
    }

    fn is_stray_pixel(&self, Pointer { object, offset, .. }: Pointer) -> bool {
        let module = &self.worker.launch.kernel.module;
        (offset as i64) < 0
            && matches!(*module.storage(object), Storage::Argument(index) if module.parameters[index].fixed > 0)
    }

    fn report_stray(&self, pointer: Pointer, size: u64, usage: Usage) {
        let (kind, action) = match usage {
            Usage::Read => (FaultKind::StrayRead, "read of"),
            _ => (if self.is_stray_pixel(pointer) { FaultKind::StrayPixel } else { FaultKind::StrayWrite }, "write to"),
        };
        self.report(kind, pointer.lane, || match self.check(pointer, size) {
            Some(inside) => format!("write to read-only memory: {}", self.describe(inside, size)),
            None => format!("out-of-bounds {action} {}", self.describe(pointer, size)),
        });
    }

    fn report(&self, kind: FaultKind, lane: u64, what: impl FnOnce() -> String) {
        let Worker { launch, variant, .. } = *self.worker;
        if !matches!(kind, FaultKind::StrayRead | FaultKind::StrayPixel) {
            launch.report().failed = true;
        }
        if variant.has_reported[self.number].load(Relaxed) {
            return;
        }
        // A stopped launch is told why every time.
        variant.has_reported[self.number].store(kind != FaultKind::Stopped, Relaxed);
        let line = launch.kernel.module.lines[self.site.location.index()].clone();
        let is_new = match kind {
            FaultKind::Stopped => launch.report().faults.iter().all(|fault| fault.kind != kind),
            _ => lock(&launch.kernel.reported).insert((kind, line.clone())),
        };
        if is_new {
            launch.report().faults.push(Fault { kind, line, related: None, message: self.message(lane, &what()) });
        }
    }

    pub fn name_item(&self, ids: [u64; 3]) -> String {
        let ids = &ids[..self.worker.frame.get(frame::DIMENSIONS) as usize];
        format!("({})", ids.iter().map(u64::to_string).collect::<Vec<_>>().join(", "))
    }

    /// Says where something happened, and to whom.
    pub fn message(&self, lane: u64, what: &str) -> String {
        let Worker { launch, variant, frame, .. } = *self.worker;
        let mut ids = [0, 8, 16].map(|at| frame.get(frame::ITEM + at));
        ids[variant.plan.axis] += lane;
        if variant.plan.is_one_row {
            let words = |at: u32| [0, 8, 16].map(|dimension| frame.get(at + dimension));
            let first = frame.get(frame::GROUP) * frame.get(frame::LOCAL) + frame.get(frame::OFFSET);
            let local = coordinates(ids[0] - first, words(frame::LOCAL));
            ids = [first + local[0], ids[1] + local[1], ids[2] + local[2]];
        }
        let (line, name) = (&launch.kernel.module.lines[self.site.location.index()], launch.kernel.name());
        format!("{line}: in kernel '{name}', work-item {}: {what}", self.name_item(ids))
    }
}
