//! Boxes of bytes in buffers, images and the host's memory: what transfers read and write.

use super::{HostPointer, Memory};
use crate::{Format, Result, error, require};
use std::sync::Arc;

/// The bytes from one row, and from one slice, to the next. Zero asks for no gaps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pitches {
    pub row: usize,
    pub slice: usize,
}

impl Pitches {
    /// Replaces zeros, and checks that rows and slices of this extent do not overlap.
    pub fn resolve(self, [width, rows, _]: [usize; 3]) -> Result<Self> {
        let row = if self.row == 0 { width } else { self.row };
        require!(row >= width, InvalidValue, "the row pitch {row} is less than a row's {width} bytes");
        let least = row.checked_mul(rows).ok_or_else(|| error!(InvalidValue, "{rows} rows of {row} bytes overflow"))?;
        let slice = if self.slice == 0 { least } else { self.slice };
        require!(slice >= least, InvalidValue, "the slice pitch {slice} is less than {rows} rows of {row} bytes");
        Ok(Self { row, slice })
    }

    /// Like `resolve`, for the rectangle calls, which also want whole rows in a slice.
    pub fn resolve_whole_rows(self, extent: [usize; 3]) -> Result<Self> {
        require!(!extent.contains(&0), InvalidValue, "the region {extent:?} is empty");
        let pitches @ Self { row, slice } = self.resolve(extent)?;
        require!(slice % row == 0, InvalidValue, "the slice pitch {slice} is not a multiple of the row pitch {row}");
        Ok(pitches)
    }

    pub(super) fn offset_of(self, [x, y, z]: [usize; 3]) -> Option<usize> {
        x.checked_add(y.checked_mul(self.row)?)?.checked_add(z.checked_mul(self.slice)?)
    }

    /// From a box's first byte to just past its last.
    pub(super) fn span_of(self, [width, rows, slices]: [usize; 3]) -> Option<usize> {
        self.offset_of([width, rows - 1, slices - 1])
    }
}

/// Slices of rows of bytes, all inside their object.
#[derive(Clone)]
pub struct Window {
    address: usize,
    /// The bytes in a row, the rows in a slice, and the slices.
    pub(crate) extent: [usize; 3],
    pub(crate) pitches: Pitches,
    /// `None` for the host's memory.
    pub(crate) owner: Option<Arc<Memory>>,
}

impl Window {
    /// `pitches` must have been resolved.
    fn new(
        owner: Option<&Arc<Memory>>,
        base: usize,
        origin: [usize; 3],
        extent: [usize; 3],
        pitches: Pitches,
    ) -> Result<Self> {
        let size = owner.map_or(usize::MAX - base, |owner| owner.size);
        let fits = |offset: &usize| {
            pitches.span_of(extent).and_then(|span| offset.checked_add(span)).is_some_and(|end| end <= size)
        };
        let offset = pitches.offset_of(origin).filter(fits).ok_or_else(|| {
            if extent[1..] == [1, 1] && origin[1..] == [0, 0] {
                error!(InvalidValue, "{} bytes at offset {} exceed the {size} that there are", extent[0], origin[0])
            } else {
                let Pitches { row, slice } = pitches;
                error!(
                    InvalidValue,
                    "the region {extent:?} at {origin:?}, with pitches {row} and {slice}, exceeds {size} bytes"
                )
            }
        })?;
        Ok(Self { address: base + offset, extent, pitches, owner: owner.cloned() })
    }

    pub fn of_host(pointer: HostPointer, size: usize) -> Result<Self> {
        Self::new(None, pointer.0, [0; 3], [size, 1, 1], Pitches { row: size, slice: size })
    }

    pub fn of_host_box(pointer: HostPointer, origin: [usize; 3], extent: [usize; 3], pitches: Pitches) -> Result<Self> {
        Self::new(None, pointer.0, origin, extent, pitches.resolve_whole_rows(extent)?)
    }

    /// The host's side of a transfer to or from this window of an image.
    pub fn host_counterpart(&self, pointer: HostPointer, pitches: Pitches) -> Result<Self> {
        let pitches = self.image()?.host_pitches(self.extent, pitches)?;
        Self::new(None, pointer.0, [0; 3], self.extent, pitches)
    }

    /// The part of a buffer that holds this window's bytes with no gaps.
    pub fn packed_in(&self, buffer: &Arc<Memory>, offset: usize) -> Result<Self> {
        let is_view = self.owner.as_ref().and_then(|owner| owner.parent()).is_some_and(|of| Arc::ptr_eq(of, buffer));
        require!(!is_view, InvalidMemObject, "the image was created from this buffer");
        buffer.rectangle([offset, 0, 0], self.extent, Pitches::default())
    }

    pub(super) fn of(owner: &Arc<Memory>, origin: [usize; 3], extent: [usize; 3], pitches: Pitches) -> Result<Self> {
        Self::new(Some(owner), owner.address, origin, extent, pitches)
    }

    pub fn address(&self) -> usize {
        self.address
    }

    pub fn pitches(&self) -> Pitches {
        self.pitches
    }

    fn image(&self) -> Result<&super::Image> {
        self.owner.as_ref().ok_or_else(|| error!(InvalidMemObject, "the host's memory is not an image"))?.image()
    }

    pub(crate) fn format(&self) -> Result<Format> {
        Ok(self.image()?.format())
    }

    pub(crate) fn bytes(&self) -> usize {
        self.extent.iter().product()
    }

    pub(crate) fn end(&self) -> usize {
        self.address + self.pitches.span_of(self.extent).expect("it was checked when the window was made")
    }

    pub(crate) fn check_apart_from(&self, other: &Self) -> Result<()> {
        let (extent, Pitches { row, slice }, distance) =
            (self.extent, self.pitches, self.address.abs_diff(other.address));
        require!(
            !self.overlaps(other),
            MemCopyOverlap,
            "regions of {extent:?} with pitches {row} and {slice} overlap when they start {distance} bytes apart"
        );
        Ok(())
    }

    /// Whether any byte is in both.
    fn overlaps(&self, other: &Self) -> bool {
        if self.end() <= other.address || other.end() <= self.address {
            return false;
        }
        // Each window's rows are in rising order, so one pass over both finds any that meet.
        let (mut ours, mut theirs) = (self.rows().peekable(), other.rows().peekable());
        while let (Some(&a), Some(&b)) = (ours.peek(), theirs.peek()) {
            if a + self.extent[0] <= b {
                ours.next();
            } else if b + other.extent[0] <= a {
                theirs.next();
            } else {
                return true;
            }
        }
        false
    }

    pub(super) fn without_owner(self) -> Self {
        Self { owner: None, ..self }
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = usize> {
        let (Pitches { row, slice }, [_, rows, slices], address) = (self.pitches, self.extent, self.address);
        (0..slices).flat_map(move |z| (0..rows).map(move |y| address + y * row + z * slice))
    }
}

impl Memory {
    /// Some consecutive bytes of a buffer.
    pub fn range(self: &Arc<Self>, offset: usize, size: usize) -> Result<Window> {
        self.check_is_buffer()?;
        Window::of(self, [offset, 0, 0], [size, 1, 1], Pitches { row: size, slice: size })
    }

    /// A box in a buffer. The first of each triple counts bytes.
    pub fn rectangle(self: &Arc<Self>, origin: [usize; 3], extent: [usize; 3], pitches: Pitches) -> Result<Window> {
        self.check_is_buffer()?;
        Window::of(self, origin, extent, pitches.resolve_whole_rows(extent)?)
    }
}
