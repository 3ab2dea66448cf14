//! The interpreter state, and the evaluation of expressions to compile-time values.

use super::candidates::{Candidates, Item};
use super::loops::{Jump, JumpKind};
use super::macros;
use super::object::{Object, Value};
use crate::budget::{CALL_STEPS, INTERPRETER_STEPS, REDUCED_CALL_STEPS};
use crate::jobs::code::{Guard, JobVariant, Submission};
use crate::jobs::keys;
use crate::lang::rust::resolve::{Program, TypeScope};
use crate::lang::rust::syntax::ir::{self, Expr, ExprKind, Slot};
use crate::lang::rust::syntax::visit;
use crate::source::{Location, Span};
use crate::symbols::Type;
use crate::trace::Operator;

pub struct Interpretation {
    pub variants: Vec<JobVariant>,
    /// The items that were inlined, other than the entry point.
    pub inlined_items: Vec<Item>,
    /// Whether the entry point sets a key, or returns a value that a caller may use to set one.
    pub produces_settings: bool,
}

pub struct Interpreter<'p, 'w> {
    pub program: &'p Program<'w>,
    pub candidates: &'p Candidates,
    /// Whether the entry point or a direct callee builds a string with a key and an unknown part,
    /// such as `format!("mapreduce.{phase}.memory.mb")`, which a caller may complete.
    pub has_partial_setting: bool,
    /// The name of the entry point.
    pub name: &'w str,
    pub objects: Vec<Object<'w>>,
    pub frames: Vec<Frame<'w>>,
    pub frame_index: usize,
    /// The items that are being evaluated, starting with the entry point.
    pub call_stack: Vec<Item>,
    pub inlined_items: Vec<Item>,
    pub guard: Guard,
    pub branch_count: usize,
    pub jumps: Vec<Jump<'w>>,
    /// The number of settings recorded so far, on all objects.
    pub setting_count: usize,
    pub variants: Vec<JobVariant>,
    /// Once this is 0, no call is inlined and no loop unrolled. All entry points share one budget.
    remaining_steps: usize,
    /// The steps that remain for helpers: functions that only compute values.
    pub remaining_helper_steps: usize,
    /// The number of helpers in `call_stack`.
    pub helper_depth: usize,
}

pub type Locals<'w> = Vec<Option<Value<'w>>>;

pub struct Frame<'w> {
    pub scope: TypeScope<'w>,
    pub body: &'w ir::Body,
    pub locals: Locals<'w>,
    pub returned: Vec<(Guard, Value<'w>)>,
}

impl<'p, 'w> Interpreter<'p, 'w> {
    pub fn run(
        program: &'p Program<'w>,
        candidates: &'p Candidates,
        entry: Item,
    ) -> Interpretation {
        let (objects, frames, call_stack, inlined_items, guard, variants) = Default::default();
        let name = match entry {
            Item::Function(id) => &program.get_function(id).name,
            Item::Const(id) => &program.get_const(id).name,
        };
        let mut this = Self {
            program,
            candidates,
            name,
            objects,
            frames,
            call_stack,
            inlined_items,
            guard,
            variants,
            frame_index: 0,
            branch_count: 0,
            jumps: Vec::new(),
            setting_count: 0,
            has_partial_setting: false,
            remaining_steps: (INTERPRETER_STEPS / candidates.count())
                .clamp(REDUCED_CALL_STEPS, CALL_STEPS),
            remaining_helper_steps: CALL_STEPS / 3,
            helper_depth: 0,
        };
        let result = this.inline_item(entry, &[]).unwrap_or(Value::Bottom);
        let parts = match &result {
            Value::Tuple(parts) => parts.to_vec(),
            Value::Object(id) => this.objects[*id].fields.iter().map(|it| it.1.clone()).collect(),
            _ => vec![result],
        };
        let produces_settings = this.setting_count > 0
            || this.has_partial_setting
            || parts.iter().any(|part| keys::contains_pattern(&part.to_text()));
        for id in 0..this.objects.len() {
            if !this.objects[id].store.settings.is_empty() {
                this.emit_variants(id, &this.objects[id].guard.clone(), Submission::NotObserved);
            }
        }
        this.inlined_items.retain(|&item| item != entry);
        Interpretation {
            variants: this.variants,
            inlined_items: this.inlined_items,
            produces_settings,
        }
    }

    pub fn consume_steps(&mut self, steps: usize) {
        self.remaining_steps = self.remaining_steps.saturating_sub(steps);
        if self.helper_depth > 0 {
            self.remaining_helper_steps = self.remaining_helper_steps.saturating_sub(steps);
        }
    }

    pub fn has_budget(&self) -> bool {
        self.remaining_steps > 0
    }

    pub fn get_frame(&mut self) -> &mut Frame<'w> {
        &mut self.frames[self.frame_index]
    }

    pub fn get_scope(&self) -> &TypeScope<'w> {
        &self.frames[self.frame_index].scope
    }

    pub fn get_location(&self, span: Span) -> Location {
        self.program.get_location(self.get_scope().module.unit, span)
    }

    pub fn get_local_name(&self, slot: Slot) -> &'w str {
        &self.frames[self.frame_index].body.locals[slot as usize].name
    }

    pub fn get_source_before(&self, span: Span) -> &'w str {
        self.program.get_source_file(self.get_scope().module.unit).text[..span.to_range().start]
            .trim_end()
    }

    pub fn eval_arguments(&mut self, exprs: &'w [Expr]) -> Vec<Value<'w>> {
        let values = exprs.iter().map(|expr| self.eval(expr)).collect();
        self.widen_key_spans(exprs, values)
    }

    /// Extends the span of each key in `exprs` over the next argument, so that a finding for
    /// `set(KEY, "2g")` underlines both.
    pub fn widen_key_spans(&self, exprs: &[Expr], mut values: Vec<Value<'w>>) -> Vec<Value<'w>> {
        for (pair, value) in exprs.windows(2).zip(&mut values) {
            let is_local = value
                .as_key()
                .is_some_and(|(_, location)| self.get_location(pair[0].span).contains(location));
            if let (true, Value::String(_, location)) = (is_local, value) {
                location.span = pair[0].span.to(pair[1].span);
            }
        }
        values
    }

    pub fn eval(&mut self, expr: &'w Expr) -> Value<'w> {
        self.consume_steps(1);
        let location = self.get_location(expr.span);
        let known = match &expr.kind {
            ExprKind::Int(number) => Some(Value::Int(*number)),
            ExprKind::Float(digits) => digits.parse().ok().map(Value::Float),
            ExprKind::Bool(flag) => Some(Value::Bool(*flag)),
            ExprKind::Text(text) => Some(Value::new_string(text, location)),
            ExprKind::Local(slot) => self.get_frame().locals[*slot as usize].clone(),
            ExprKind::Path(path) => Some(self.eval_path(path, location)),
            ExprKind::Field(owner, name) => {
                let owner = self.eval(owner);
                Some(self.read_field(&owner, name))
            }
            ExprKind::Index(list, index) => match (self.eval(list), self.eval(index)) {
                (Value::Object(id), Value::Int(index)) => self.objects[id]
                    .items
                    .as_ref()
                    .and_then(|items| items.get(index as usize).cloned()),
                (list, _) => matches!(index.kind, ExprKind::Range { start: None, end: None, .. })
                    .then_some(list),
            },
            ExprKind::Reference { is_mutable: mutable, referent: to } => {
                let value = self.eval(to);
                if *mutable && value.is_scalar() {
                    self.havoc_place(to);
                }
                Some(value)
            }
            ExprKind::Deref(inner) | ExprKind::Try(inner) | ExprKind::Await(inner) => {
                Some(self.eval(inner))
            }
            ExprKind::Not(inner) => match self.eval(inner) {
                Value::Bool(flag) => Some(Value::Bool(!flag)),
                _ => None,
            },
            ExprKind::Negate(inner) => match self.eval(inner) {
                Value::Float(number) => Some(Value::Float(-number)),
                value => eval_binary(Operator::Sub, Value::Int(0), value, location),
            },
            ExprKind::Binary(operator, left, right) => {
                eval_binary(*operator, self.eval(left), self.eval(right), location)
            }
            ExprKind::Cast(inner, ty) => eval_cast(self.eval(inner), ty),
            ExprKind::Assign(target, value) => {
                let value = self.eval(value);
                self.assign_place(target, value, location);
                None
            }
            ExprKind::CompoundAssign(operator, target, value) => {
                let value = eval_binary(*operator, self.eval(target), self.eval(value), location);
                let value = value.unwrap_or_else(|| self.create_unknown());
                self.assign_place(target, value, location);
                None
            }
            ExprKind::Tuple(items) => Some(Value::Tuple(self.eval_arguments(items).into())),
            ExprKind::List(items) => {
                let items = items.iter().map(|item| self.eval(item)).collect();
                Some(self.create_list(items))
            }
            ExprKind::Struct(literal) => Some(self.eval_struct_literal(literal)),
            ExprKind::Closure(closure) => Some(Value::Closure(closure, self.frame_index)),
            ExprKind::Call(callee, args) => Some(self.eval_call(callee, args, location)),
            ExprKind::Method(call) => Some(self.eval_method_call(call, location)),
            ExprKind::Macro(call) => Some(self.eval_macro(call, location)),
            ExprKind::Block(block) if block.label.is_some() => {
                Some(self.eval_labelled_block(block))
            }
            ExprKind::Block(block) => Some(self.eval_block(block)),
            ExprKind::If { condition, then, otherwise } => {
                Some(self.eval_if(condition, then, otherwise.as_deref()))
            }
            ExprKind::Match(subject, arms) => Some(self.eval_match(subject, arms)),
            ExprKind::Let(pattern, value) => {
                let value = self.eval(value);
                self.bind_pattern(pattern, value).map(Value::Bool)
            }
            ExprKind::Loop(loop_expr) => Some(self.eval_loop(loop_expr)),
            ExprKind::Return(value) => {
                let returned = value.as_ref().map(|value| (self.guard.clone(), self.eval(value)));
                self.get_frame().returned.extend(returned);
                Some(Value::Bottom)
            }
            ExprKind::Break(label, _) => Some(self.record_jump(JumpKind::Break, label)),
            ExprKind::Continue(label) => Some(self.record_jump(JumpKind::Continue, label)),
            ExprKind::Abort => Some(Value::Bottom),
            ExprKind::Other | ExprKind::Repeat { .. } | ExprKind::Range { .. } => {
                visit::for_each_child(expr, &mut |child| _ = self.eval(child));
                None
            }
        };
        known.unwrap_or_else(|| self.create_unknown())
    }

    fn eval_struct_literal(&mut self, literal: &'w ir::StructLiteral) -> Value<'w> {
        let mut fields: Vec<_> =
            literal.fields.iter().map(|(name, value)| (name.clone(), self.eval(value))).collect();
        let ty = self.resolve_type(&literal.path.segments).unwrap_or(Type::Unknown);
        let rest = literal.rest.as_ref().and_then(|rest| {
            match self.program.find_methods(&ty, "default")[..] {
                [default] if rest.is_default() => self.inline_item(Item::Function(default), &[]),
                _ => Some(self.eval(rest)),
            }
        });
        if let Some(rest) = rest.and_then(|rest| rest.as_object()) {
            fields.extend(self.objects[rest].fields.iter().cloned());
        }
        Value::Object(self.create_object(Object { ty, fields, ..Object::default() }))
    }
}

fn eval_binary<'w>(
    operator: Operator,
    left: Value<'w>,
    right: Value<'w>,
    location: Location,
) -> Option<Value<'w>> {
    use Operator::*;
    Some(match (&left, &right) {
        (&Value::Int(a), &Value::Int(b)) => match operator {
            Add => Value::Int(a.checked_add(b)?),
            Sub => Value::Int(a.checked_sub(b)?),
            Mul => Value::Int(a.checked_mul(b)?),
            Div => Value::Int(a.checked_div(b)?),
            Rem => Value::Int(a.checked_rem(b)?),
            Shl => Value::Int(a.checked_mul(2_i64.checked_pow(b.try_into().ok()?)?)?),
            Shr => Value::Int(a.checked_shr(b.try_into().ok()?)?),
            Eq | Ne => Value::Bool((a == b) == (operator == Eq)),
            Lt | Ge => Value::Bool((a < b) == (operator == Lt)),
            Gt | Le => Value::Bool((a > b) == (operator == Gt)),
            _ => return None,
        },
        (Value::Float(a), Value::Float(b)) => Value::Float(match operator {
            Add => a + b,
            Sub => a - b,
            Mul => a * b,
            Div => a / b,
            _ => return None,
        }),
        (Value::String(..), _) | (_, Value::String(..)) if operator == Add => {
            macros::join_strings(&[left, right], "", location)
        }
        _ => return None,
    })
}

fn eval_cast<'w>(value: Value<'w>, ty: &ir::Type) -> Option<Value<'w>> {
    let ir::Type::Path(path) = ty else { return None };
    match (value, matches!(path.last(), "f32" | "f64")) {
        (Value::Int(number), true) => Some(Value::Float(number as f64)),
        (Value::Float(number), false) => Some(Value::Int(number as i64)),
        (value @ (Value::Int(_) | Value::Float(_)), _) => Some(value),
        _ => None,
    }
}
