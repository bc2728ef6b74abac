//! Events.

use super::prelude::*;
use super::queue::{WaitList, check_contexts};
use runtime::{Status, UserEvent};

type Notify = unsafe extern "C" fn(cl_event, cl_int, *mut c_void);

pub fn events_to_wait_for(count: u32, events: In<cl_event>) -> Result<WaitList> {
    events.nonempty_list(count)?.iter().map(|&handle| Ref::from_handle(handle)).collect()
}

constructors!(
    fn clCreateUserEvent(context: Ref<Context>) -> Result<Ref<Event>> {
        Ref::new(Event::User { inner: UserEvent::default(), context })
    }
);

counted!(Event, clRetainEvent, clReleaseEvent);

calls!(
    fn clSetUserEventStatus(event: Ref<Event>, status: i32) -> Result<()> {
        let Event::User { inner, .. } = &*event else { refuse!(InvalidEvent, "the event is not a user event") };
        inner.set(Status(status))
    }

    fn clWaitForEvents(count: u32, event_list: In<cl_event>) -> Result<()> {
        let events = events_to_wait_for(count, event_list)?;
        check_contexts(events[0].context(), &events)?;
        let worst = events.iter().map(|event| event.inner().wait()).fold(Status::COMPLETE, Status::min);
        require!(!worst.is_error(), ExecStatusErrorForEventsInWaitList, "an event has the status {}", worst.0);
        Ok(())
    }

    fn clSetEventCallback(event: Ref<Event>, trigger: i32, pfn_notify: Callback<Notify>, data: UserData) -> Result<()> {
        let notify = pfn_notify.required()?;
        require!(
            (CL_COMPLETE..=CL_SUBMITTED).contains(&trigger),
            InvalidValue,
            "no callback is made for status {trigger}"
        );
        let kept = event.clone();
        // SAFETY: the program has given the function for this call.
        event.inner().on_status(Status(trigger), move |status| unsafe { notify(kept.handle(), status.0, data.get()) });
        Ok(())
    }
);

queries!(
    fn clGetEventInfo(event: Ref<Event>, query: u32) -> Result<Answer> {
        Ok(match (query, &*event) {
            (CL_EVENT_COMMAND_QUEUE, Event::Command { queue, .. }) => pointer(queue.handle()),
            (CL_EVENT_COMMAND_QUEUE, Event::User { .. }) => pointer(None),
            (CL_EVENT_COMMAND_TYPE, Event::Command { command_type, .. }) => uint(*command_type),
            (CL_EVENT_COMMAND_TYPE, Event::User { .. }) => uint(CL_COMMAND_USER),
            (CL_EVENT_CONTEXT, _) => pointer(event.context().handle()),
            (CL_EVENT_COMMAND_EXECUTION_STATUS, _) => int(event.inner().status().0),
            (CL_EVENT_REFERENCE_COUNT, _) => uint(event.reference_count()),
            _ => return Err(unknown(query)),
        })
    }

    fn clGetEventProfilingInfo(event: Ref<Event>, query: u32) -> Result<Answer> {
        let step = match query {
            CL_PROFILING_COMMAND_QUEUED => 0,
            CL_PROFILING_COMMAND_SUBMIT => 1,
            CL_PROFILING_COMMAND_START => 2,
            CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => 3,
            _ => return Err(unknown(query)),
        };
        let times = event.inner().times()?;
        Ok(ulong(match &*event {
            Event::Command { start: Some(start), .. } if step < 3 => start.times()?[step],
            _ => times[step],
        }))
    }
);
