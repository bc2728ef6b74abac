//! Who may use a memory object, and where its bytes come from.

use crate::{Result, error, require};

bitflags::bitflags! {
    /// With the values of `cl_mem_flags`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct MemoryFlags: u64 {
        const READ_WRITE = 1 << 0;
        const WRITE_ONLY = 1 << 1;
        const READ_ONLY = 1 << 2;
        const USE_HOST_PTR = 1 << 3;
        const ALLOC_HOST_PTR = 1 << 4;
        const COPY_HOST_PTR = 1 << 5;
        const HOST_WRITE_ONLY = 1 << 7;
        const HOST_READ_ONLY = 1 << 8;
        const HOST_NO_ACCESS = 1 << 9;
    }

    /// With the values of `cl_map_flags`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct MapAccess: u64 {
        const READ = 1 << 0;
        const WRITE = 1 << 1;
        const WRITE_INVALIDATE_REGION = 1 << 2;
    }
}

impl MemoryFlags {
    pub(crate) const KERNEL_ACCESS: Self = Self::READ_WRITE.union(Self::WRITE_ONLY).union(Self::READ_ONLY);
    const HOST_ACCESS: Self = Self::HOST_WRITE_ONLY.union(Self::HOST_READ_ONLY).union(Self::HOST_NO_ACCESS);
    const ORIGIN: Self = Self::USE_HOST_PTR.union(Self::ALLOC_HOST_PTR).union(Self::COPY_HOST_PTR);

    /// Refuses unknown bits, and flags that contradict each other.
    pub fn checked(bits: u64) -> Result<Self> {
        let flags = Self::from_bits(bits).ok_or_else(|| error!(InvalidValue, "flags {bits:#x} have unknown bits"))?;
        let exclusive = [
            Self::KERNEL_ACCESS,
            Self::HOST_ACCESS,
            Self::USE_HOST_PTR | Self::ALLOC_HOST_PTR,
            Self::USE_HOST_PTR | Self::COPY_HOST_PTR,
        ];
        for given in exclusive.map(|group| flags & group) {
            require!(given.bits().count_ones() <= 1, InvalidValue, "{} exclude each other", given.names());
        }
        Ok(flags)
    }

    /// The flags of an object that is a view of one with the flags `parent`.
    pub(super) fn inherit(self, parent: Self) -> Result<Self> {
        require!(!self.intersects(Self::ORIGIN), InvalidValue, "{} must be inherited", (self & Self::ORIGIN).names());
        let mut flags = self | (parent & Self::ORIGIN);
        let (any, none) = (Self::READ_WRITE, Self::HOST_NO_ACCESS);
        for group in [Self::KERNEL_ACCESS, Self::HOST_ACCESS] {
            let (ours, theirs) = (self & group, parent & group);
            if ours.is_empty() {
                flags |= theirs;
            } else {
                let is_narrower = ours == theirs || theirs.is_empty() || theirs == any || ours == none;
                require!(is_narrower, InvalidValue, "{} is asked of a {} object", ours.names(), theirs.names());
            }
        }
        Ok(flags)
    }

    pub(crate) fn check_host_access(self, reads: bool, writes: bool) -> Result<()> {
        let mut forbidding = Self::HOST_NO_ACCESS;
        forbidding.set(Self::HOST_WRITE_ONLY, reads);
        forbidding.set(Self::HOST_READ_ONLY, writes);
        let conflict = self & forbidding;
        require!(conflict.is_empty(), InvalidOperation, "the memory object was created with {}", conflict.names());
        Ok(())
    }

    pub(crate) fn names(self) -> String {
        self.iter_names().map(|(name, _)| format!("CL_MEM_{name}")).collect::<Vec<_>>().join(" and ")
    }
}

impl MapAccess {
    pub fn checked(bits: u64) -> Result<Self> {
        let is_valid =
            |access: &Self| *access == Self::WRITE_INVALIDATE_REGION || !access.contains(Self::WRITE_INVALIDATE_REGION);
        Self::from_bits(bits).filter(is_valid).ok_or_else(|| error!(InvalidValue, "map flags {bits:#x} are not valid"))
    }
}
