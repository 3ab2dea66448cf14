//! What the enclosing expression requires of a method chain, which decides how much of a lazy
//! iterator runs and which conversion is called.

use super::RustWalker;
use crate::interpreter::{Consumption, Interpreter, Mutability, Value};
use crate::lang::rust::stdlib::Propagation;
use crate::lang::rust::syntax::ir::{self, ExprKind};
use crate::trace::{InstructionId, ONE};

#[derive(Clone, Copy, Default)]
pub struct Expectation<'w> {
    /// The type that a `let` declares.
    pub ty: Option<&'w ir::Type>,
    pub consumption: Consumption,
}

impl Expectation<'_> {
    pub const ITERATED: Self = Self::iterated(None);

    const fn iterated(max_count: Option<InstructionId>) -> Self {
        Self { ty: None, consumption: Consumption { is_iterated: true, max_count } }
    }

    /// The expectation for a method's receiver, where `self` is the one for its result.
    pub fn propagate(self, propagation: Option<Propagation>) -> Self {
        let Consumption { is_iterated, max_count } = self.consumption;
        let consumption = match propagation {
            Some(Propagation::Type) => return Self { ty: self.ty, ..Self::default() },
            Some(Propagation::OneElement) => return Self::iterated(Some(ONE)),
            Some(Propagation::AllElements) => return Self::ITERATED,
            Some(Propagation::Consumption) => self.consumption,
            Some(Propagation::Iteration) => Consumption { is_iterated, max_count: None },
            // The consumer of an enumeration may stop at any index.
            Some(Propagation::Enumerate) => {
                Consumption { is_iterated: max_count.is_some(), max_count }
            }
            Some(Propagation::Take | Propagation::Zip | Propagation::Extend) | None => {
                Consumption::default()
            }
        };
        Self { ty: None, consumption }
    }
}

impl<'w> RustWalker<'_, 'w> {
    /// Evaluates the receiver and the arguments of a method call.
    pub(super) fn evaluate_operands(
        &self,
        core: &mut Interpreter,
        call: &'w ir::Method,
        propagation: Option<Propagation>,
        expectation: Expectation<'w>,
    ) -> (Value, Vec<Value>) {
        let receiver = &call.receiver;
        match (propagation, &receiver.kind, &call.args[..]) {
            // The adapters before a `take` or a `zip` run only for the elements that it takes.
            (Some(kind @ (Propagation::Take | Propagation::Zip)), ExprKind::Method(_), [limit]) => {
                let limit = self.evaluate(core, limit);
                let mut limited = Expectation::iterated(Some(match kind {
                    Propagation::Zip => core.convert_to_collection(&limit).length,
                    _ => core.convert_to_term(&limit),
                }));
                limited.consumption.is_iterated =
                    kind == Propagation::Take || expectation.consumption.is_iterated;
                (self.evaluate_expecting(core, receiver, limited), vec![limit])
            }
            (Some(Propagation::Extend), _, [elements]) => {
                let receiver = self.evaluate_place(core, receiver, Mutability::Mutable);
                (receiver, vec![self.evaluate_expecting(core, elements, Expectation::ITERATED)])
            }
            (_, ExprKind::Method(_) | ExprKind::Try(_), arguments) => {
                let receiver =
                    self.evaluate_expecting(core, receiver, expectation.propagate(propagation));
                (receiver, self.evaluate_arguments(core, arguments))
            }
            (_, _, arguments) => {
                let receiver = self.evaluate_place(core, receiver, Mutability::Mutable);
                (receiver, self.evaluate_arguments(core, arguments))
            }
        }
    }
}
