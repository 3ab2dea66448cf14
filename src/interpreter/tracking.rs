//! Lineage that an engine records only below a tracked value, and the regions where it records none.

use super::{Interpreter, Object, Value};
use crate::engines::ModelTypeId;
use crate::symbols::{LineageClass, Type};
use crate::trace::{Op, Provenance};

impl Interpreter<'_> {
    pub fn without_tracking(&mut self, run: impl FnOnce(&mut Self) -> Value) -> Value {
        let was_suspended = std::mem::replace(&mut self.control.is_tracking_suspended, true);
        let value = run(self);
        self.control.is_tracking_suspended = was_suspended;
        value
    }

    /// Applies a statement whose result `context` suspends tracking or resumes it.
    pub fn set_tracking(&mut self, context: &Value) {
        self.control.is_tracking_suspended = self.suspends_tracking(context);
    }

    fn suspends_tracking(&mut self, context: &Value) -> bool {
        let model = self.load(context).as_object().and_then(|object| self.get_model(&object.ty));
        model.is_some_and(|it| it.suspends_tracking)
    }

    /// Runs the body of a `with` statement whose context manager is `context`.
    pub fn run_in_context(
        &mut self,
        context: &Value,
        run: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        if self.suspends_tracking(context) { self.without_tracking(run) } else { run(self) }
    }

    pub(super) fn is_suspended(&self, class: LineageClass) -> bool {
        self.control.is_tracking_suspended && class.needs_tracking(self.context.engines)
    }

    /// Whether an operation on `value` adds no lineage in the current region.
    pub fn is_untracked_here(&self, value: &Value) -> bool {
        value.get_class().is_some_and(|class| self.is_suspended(class))
    }

    /// Returns `object`, given evidence that it has the type `model`.
    pub fn assume_model_type(&mut self, object: &Object, mut model: ModelTypeId) -> Value {
        let described = self.context.engines.get_type(model);
        let class = described.class.map(LineageClass::Modelled);
        if let Some(class @ LineageClass::Modelled(main)) = class
            && self.is_suspended(class)
        {
            model = main;
        }
        let is_truncated =
            |node: crate::trace::InstructionId| matches!(self.trace[node].op, Op::Truncate { .. });
        match object.get_own_node() {
            None => self.create_unknown(&Type::Modelled(model), object.id, object.get_contained()),
            Some(node)
                if self.context.engines.get_type(model).is_tracked
                    && object.get_class() == class
                    && !is_truncated(node) =>
            {
                let id = self.create_term(Provenance {
                    is_tracked: true,
                    ..self.trace[object.id].provenance
                });
                Object { id, ..object.clone() }.into()
            }
            Some(_) => object.clone().into(),
        }
    }
}
