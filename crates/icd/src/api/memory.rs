//! What buffers and images have in common.

use super::context::{Destructor, bind};
use super::image::type_of;
use super::prelude::*;
use super::queue::WaitList;
use runtime::{MapAccess, MemoryFlags, Window};

/// No property of memory objects exists without an extension, so the list is empty or only its end.
pub fn checked_properties(properties: In<u64>) -> Result<Vec<u64>> {
    let properties = properties.properties()?;
    require!(properties.len() <= 1, InvalidProperty, "{:#x} is not a property of memory objects", properties[0]);
    Ok(properties)
}

/// The arguments that both calls for mapping have.
pub struct Mapping {
    pub queue: Ref<Queue>,
    pub wait_list: WaitList,
    pub blocks: bool,
    pub flags: cl_map_flags,
    pub event: Out<cl_event>,
}

impl Mapping {
    pub fn map(self, command_type: cl_command_type, memory: &runtime::Memory, window: &Window) -> Result<*mut c_void> {
        memory.map(&self.queue.inner, window, MapAccess::checked(self.flags)?)?;
        let submission = Submission::new(command_type, Command::nothing()).blocking_if(self.blocks);
        if let Err(error) = submission.submit(&self.queue, &self.wait_list, self.event) {
            memory.unmap(&self.queue.inner, window.address())?;
            return Err(error);
        }
        Ok(std::ptr::with_exposed_provenance_mut(window.address()))
    }
}

counted!(Memory, clRetainMemObject, clReleaseMemObject);

calls!(
    fn clSetMemObjectDestructorCallback(
        memory: Ref<Memory>,
        pfn_notify: Callback<Destructor>,
        data: UserData,
    ) -> Result<()> {
        memory.inner.on_drop(bind(pfn_notify.required()?, memory.handle(), data));
        Ok(())
    }
);

commands!(
    fn clEnqueueUnmapMemObject(queue: &runtime::Queue, memory: Ref<Memory>, mapped: *mut c_void) -> Result<Submission> {
        memory.inner.unmap(queue, mapped.addr())?;
        Ok(Submission::new(CL_COMMAND_UNMAP_MEM_OBJECT, Command::nothing()))
    }

    fn clEnqueueMigrateMemObjects(
        queue: &runtime::Queue,
        count: u32,
        mem_objects: In<cl_mem>,
        flags: u64,
    ) -> Result<Submission> {
        for memory in objects::<Memory>(mem_objects.nonempty_list(count)?)? {
            queue.context().check_owns(memory.inner.context(), "a memory object")?;
        }
        check_migration_flags(flags)?;
        Ok(Submission::new(CL_COMMAND_MIGRATE_MEM_OBJECTS, Command::nothing()))
    }
);

pub fn check_migration_flags(flags: cl_mem_migration_flags) -> Result<()> {
    let known = CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    require!(flags & !known == 0, InvalidValue, "the migration flags {flags:#x} have unknown bits");
    Ok(())
}

queries!(
    fn clGetMemObjectInfo(memory: Ref<Memory>, query: u32) -> Result<Answer> {
        let inner = &memory.inner;
        Ok(match query {
            CL_MEM_TYPE => uint(inner.as_image().map_or(CL_MEM_OBJECT_BUFFER, |image| type_of(image.kind))),
            CL_MEM_FLAGS => ulong(inner.flags().bits()),
            CL_MEM_SIZE => size(inner.size()),
            CL_MEM_HOST_PTR => {
                size(if inner.flags().contains(MemoryFlags::USE_HOST_PTR) { inner.address() } else { 0 })
            }
            CL_MEM_MAP_COUNT => uint(inner.map_count() as u32),
            CL_MEM_REFERENCE_COUNT => uint(memory.reference_count()),
            CL_MEM_CONTEXT => pointer(memory.context.handle()),
            CL_MEM_ASSOCIATED_MEMOBJECT => pointer(memory.parent.as_ref().map(Ref::handle)),
            CL_MEM_OFFSET => size(inner.offset()),
            CL_MEM_USES_SVM_POINTER => boolean(inner.shared_allocation().is_some()),
            CL_MEM_PROPERTIES => list(&memory.properties),
            _ => return Err(unknown(query)),
        })
    }
);
