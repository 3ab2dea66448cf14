//! Finds reliable checkpoint marks in executables that set no checkpoint directory.

use super::Frontend;
use crate::engines::{Effect, StructuralSignature};
use crate::facts::MissingCheckpointDirectory;
use crate::interpreter::{AnalysisTarget, Context, Mode};
use crate::source::Location;
use crate::symbols::FunctionId;
use crate::trace::EventKind;

pub fn find_missing(context: Context, frontend: &dyn Frontend) -> Vec<MissingCheckpointDirectory> {
    let signatures = context.engines.signatures.iter();
    signatures.flat_map(|signature| find_for_engine(context, frontend, signature)).collect()
}

fn find_for_engine(
    context: Context,
    frontend: &dyn Frontend,
    signature: &StructuralSignature,
) -> Vec<MissingCheckpointDirectory> {
    let Context { engines, call_graph, .. } = context;
    let engine = engines.get_type(signature.model_type).engine;
    let context_builders = frontend.find_executable_functions(&engines.get_engine(engine).hints);
    if context_builders.is_empty() {
        return Vec::new();
    }
    let [marking, configuring] = [Effect::Mark, Effect::SetDirectory].map(|effect| {
        let names = engines.list_engine_names(engine, effect);
        let functions = call_graph.functions.iter().copied();
        functions.filter(|&id| call_graph.calls_any(id, &names)).collect::<Vec<_>>()
    });
    let (mut found, mut checked) = (Vec::new(), Vec::new());
    for (executable, builder) in context_builders {
        let list_linked = |functions| frontend.list_linked_functions(builder.unit, functions);
        if marking.is_empty()
            || checked.contains(&executable)
            || !list_linked(&configuring).is_empty()
        {
            continue;
        }
        let Some(creation) = find_first_event(context, builder, EventKind::ContextCreation) else {
            continue;
        };
        checked.push(executable);
        if !signature
            .directory_setting
            .as_ref()
            .is_some_and(|key| frontend.mentions_setting(executable, key))
        {
            let kind = EventKind::CheckpointMark { is_reliable: true };
            let mark =
                list_linked(&marking).iter().find_map(|&id| find_first_event(context, id, kind));
            found.extend(mark.map(|mark| MissingCheckpointDirectory { mark, context: creation }));
        }
    }
    found
}

fn find_first_event(context: Context, function: FunctionId, kind: EventKind) -> Option<Location> {
    let (trace, _) = context.interpret(function, Mode::Full(&AnalysisTarget::new(function)));
    let (_, event) =
        trace.iter_events(0..trace.get_next_id().index()).find(|(_, event)| event.kind == kind)?;
    Some(trace[event.location].location)
}
