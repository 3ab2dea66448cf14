//! Recognizes the request handlers of web frameworks by their parameters.

use super::Program;
use crate::lang::rust::syntax::ir::{self, Param, Pattern, Slot};
use crate::symbols::FunctionId;

/// The wrappers in which axum, actix-web and Rocket pass an application's state to a handler.
const STATE_EXTRACTORS: [&str; 3] = ["State", "Extension", "Data"];

pub fn is_state_extractor(name: &str) -> bool {
    STATE_EXTRACTORS.contains(&name)
}

impl Program<'_> {
    /// The unqualified name of a parameter's type, if that is an external generic type.
    fn get_wrapper_name<'a>(&self, id: FunctionId, mut syntax: &'a ir::Type) -> Option<&'a str> {
        if let ir::Type::Reference { referent, .. } = syntax {
            syntax = referent;
        }
        let ir::Type::Path(path) = syntax else { return None };
        let module = self.create_function_scope(id, None).module;
        (path.args.len() == 1 && self.find_local_type(module, path).is_none()).then(|| path.last())
    }

    /// The variable that `parameter` binds to state that all requests share. A `mut` binding is
    /// the request's own copy.
    pub(super) fn find_shared_state(&self, id: FunctionId, parameter: &Param) -> Option<Slot> {
        let pattern = match &parameter.pattern {
            Pattern::Variant { fields, .. } => &fields.first()?.1,
            pattern => pattern,
        };
        let Pattern::Bind { slot, .. } = *pattern else { return None };
        let is_shared = self.get_wrapper_name(id, &parameter.ty).is_some_and(is_state_extractor)
            && !self.get_body(id)?.locals[slot as usize].is_mutable;
        is_shared.then_some(slot)
    }

    /// Whether the function extracts shared state, or is a method of a gRPC service.
    pub(super) fn has_handler_signature(&self, id: FunctionId) -> bool {
        let mut names = STATE_EXTRACTORS.iter().chain(&["Request"]);
        // Only Rocket's handlers can be synchronous.
        let may_match = match self.get_function(id).is_async {
            true => names.any(|it| self.signature_contains(id, it)),
            false => self.signature_contains(id, "State") && self.may_depend_on(id.unit, "rocket"),
        };
        let Some(signature) = may_match.then(|| self.get_signature(id)).flatten() else {
            return false;
        };
        let is_service_method = matches!(&signature.params[..], [receiver, request]
            if signature.has_receiver
                && receiver.ty.is_shared_reference()
                && self.get_wrapper_name(id, &request.ty) == Some("Request"));
        is_service_method
            || signature.params.iter().any(|it| self.find_shared_state(id, it).is_some())
    }
}
