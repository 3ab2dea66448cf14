//! Evaluates paths, and calls of functions and closures.

use super::assignment::get_mutable_borrow_target;
use super::candidates::Item;
use super::interpreter::{Frame, Interpreter};
use super::object::{Object, Value};
use crate::jobs::code::names::submits_arguments;
use crate::jobs::sites::get_unique;
use crate::lang::rust::resolve::{Module, Namespace, PathResolution};
use crate::lang::rust::stdlib;
use crate::lang::rust::syntax::ir::{Expr, ExprKind, Path};
use crate::source::{Location, Name};
use crate::symbols::{FunctionId, Type};

impl<'w> Interpreter<'_, 'w> {
    pub fn resolve_type(&self, segments: &[Name]) -> Option<Type> {
        match self.program.resolve_path(self.get_scope().module, segments, Namespace::Type) {
            _ if segments == ["Self"] => Some(self.get_scope().self_type.clone()),
            PathResolution::Type(id) => Some(self.program.resolve_type_id(id)),
            _ => None,
        }
    }

    fn resolve_item(&self, path: &Path) -> Option<Item> {
        match self.program.resolve_path(self.get_scope().module, &path.segments, Namespace::Value) {
            PathResolution::Function(id) => Some(Item::Function(id)),
            PathResolution::Const(id) => Some(Item::Const(id)),
            _ => {
                let (name, owner) = path.segments.split_last()?;
                let ty @ Type::UserDefined(id, _) = self.resolve_type(owner)? else { return None };
                match self.program.find_methods(&ty, name)[..] {
                    [function] => Some(Item::Function(function)),
                    _ => self.program.find_associated_const(id, name).map(Item::Const),
                }
            }
        }
    }

    pub fn eval_path(&mut self, path: &Path, location: Location) -> Value<'w> {
        let name = path.last();
        let is_variant = name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase);
        let value = match self.resolve_item(path) {
            Some(constant @ Item::Const(_)) => self.inline_item(constant, &[]),
            None if is_variant && (path.segments.len() > 1 || name == "None") => {
                Some(Value::Variant(name.into()))
            }
            _ => None,
        };
        match value {
            // For `conf.set(KEY, ..)`, report the use of `KEY` and not its definition.
            Some(key) if key.as_key().is_some() => Value::new_string(&key.to_text(), location),
            Some(value) => value,
            None => {
                let ty = self.resolve_type(&path.segments);
                self.create_unknown_of_type(ty.unwrap_or_default())
            }
        }
    }

    /// Evaluates a constant or a function body. Parameters that `args` does not cover are unknown.
    /// Returns `None` on recursion, if the budget is exhausted, or if the body never returns.
    pub fn inline_item(&mut self, item: Item, args: &[Value<'w>]) -> Option<Value<'w>> {
        if self.call_stack.contains(&item) || !self.has_budget() {
            return None;
        }
        let program = self.program;
        let (scope, body, params) = match item {
            Item::Function(id) => {
                let scope = program.create_function_scope(id, None);
                (scope, program.get_body(id)?, &program.get_signature(id)?.params[..])
            }
            Item::Const(id) => {
                let constant = program.get_const(id);
                let scope =
                    program.create_module_scope(Module { unit: id.unit, index: constant.scope });
                (scope, &constant.definition(&program.get_source_file(id.unit).text)?.body, &[][..])
            }
        };
        let (caller, guard) = (self.frame_index, self.guard.clone());
        self.frame_index = self.frames.len();
        let locals = vec![None; body.locals.len()];
        self.frames.push(Frame { scope, body, locals, returned: Vec::new() });
        self.call_stack.push(item);
        self.inlined_items.push(item);
        for (index, param) in params.iter().enumerate() {
            let ty = program.resolve_type(self.get_scope(), &param.ty);
            let value = args.get(index).cloned().unwrap_or_else(|| self.create_unknown());
            if let Some(id) = value.as_object().filter(|&id| self.objects[id].ty == Type::Unknown) {
                self.objects[id].ty = ty;
            }
            self.bind_pattern(&param.pattern, value);
        }
        let value = self.eval_body(&body.value);
        self.call_stack.pop();
        (self.frame_index, self.guard) = (caller, guard);
        value
    }

    /// Joins the value of `body` with those of its `return` expressions. `None` if it diverges.
    fn eval_body(&mut self, body: &'w Expr) -> Option<Value<'w>> {
        let (outer, guard) = (std::mem::take(&mut self.get_frame().returned), self.guard.clone());
        let value = stacker::maybe_grow(32 << 20, 128 << 20, || self.eval(body));
        let mut results = std::mem::replace(&mut self.get_frame().returned, outer);
        results.push((std::mem::replace(&mut self.guard, guard), value));
        let results = results.iter().filter(|(_, value)| !matches!(value, Value::Bottom));
        let results: Vec<_> = results.map(|(guard, value)| (guard, value)).collect();
        (!results.is_empty()).then(|| self.join_values(&results))
    }

    /// Calls `callee` if it is a closure. Otherwise returns an unknown value.
    pub fn call_closure(&mut self, callee: &Value<'w>, args: &[Value<'w>]) -> Value<'w> {
        let &Value::Closure(closure, frame) = callee else { return self.create_unknown() };
        if !self.has_budget() {
            return self.create_unknown();
        }
        let caller = std::mem::replace(&mut self.frame_index, frame);
        for (index, param) in closure.params.iter().enumerate() {
            let value = args.get(index).cloned().unwrap_or_else(|| self.create_unknown());
            self.bind_pattern(&param.pattern, value);
        }
        let value = self.eval_body(&closure.body);
        self.frame_index = caller;
        value.unwrap_or_else(|| self.create_unknown())
    }

    /// Evaluates the closures among `callees`, which an opaque call may invoke any number of times.
    pub fn call_closure_arguments(&mut self, callees: &[Value<'w>], args: &[Value<'w>]) {
        for callee in callees {
            if let &Value::Closure(closure, frame) = callee {
                let caller = std::mem::replace(&mut self.frame_index, frame);
                self.eval_zero_or_more_times(&closure.body, |this| this.call_closure(callee, args));
                self.frame_index = caller;
            }
        }
    }

    /// Inlines a candidate, or a helper within the helper budget. If the call is not inlined,
    /// havocs `args` and returns `None`.
    pub fn inline_call(&mut self, id: FunctionId, args: &[Value<'w>]) -> Option<Value<'w>> {
        let is_helper = !self.candidates.contains(id);
        let has_key_argument = args.iter().any(|arg| arg.as_key().is_some());
        if !is_helper || self.remaining_helper_steps > 0 || has_key_argument {
            self.helper_depth += usize::from(is_helper);
            let result = self.inline_item(Item::Function(id), args);
            self.helper_depth -= usize::from(is_helper);
            if result.is_some() {
                return result;
            }
        }
        args.iter().filter_map(Value::as_object).for_each(|id| self.havoc_contents(id));
        None
    }

    pub fn eval_call(
        &mut self,
        callee: &'w Expr,
        arg_exprs: &'w [Expr],
        location: Location,
    ) -> Value<'w> {
        let ExprKind::Path(path) = &callee.kind else {
            let (callee, args) = (self.eval(callee), self.eval_arguments(arg_exprs));
            return self.call_closure(&callee, &args);
        };
        let (name, args) = (path.last(), self.eval_arguments(arg_exprs));
        let setting_count = self.setting_count;
        let result = match self.resolve_item(path) {
            Some(Item::Function(id)) => self.inline_call(id, &args),
            _ => None,
        };
        if self.setting_count == setting_count {
            if submits_arguments(name) {
                args.iter().for_each(|arg| self.submit_jobs(arg));
            }
            // `set(&mut conf, key, value)`. If `conf` was a string, `&mut` has just replaced it by
            // an unknown object, so it is evaluated again.
            let target = match (args.first(), arg_exprs.first().and_then(get_mutable_borrow_target))
            {
                (Some(Value::String(..)), Some(target)) => self.eval(target).as_object(),
                (first, _) => first.and_then(Value::as_object),
            };
            if let Some(id) = target.filter(|&id| self.apply_setter(id, name, &args[1..])) {
                return Value::Object(id);
            }
        }
        result.unwrap_or_else(|| {
            self.havoc_borrowed_arguments(arg_exprs, &args);
            self.call_opaque_function(path, args, location)
        })
    }

    fn call_opaque_function(
        &mut self,
        path: &Path,
        args: Vec<Value<'w>>,
        location: Location,
    ) -> Value<'w> {
        let owner = &path.segments[..path.segments.len().saturating_sub(1)];
        let owner_name = owner.last().map_or("", Name::as_str);
        let is_wrapper = stdlib::is_transparent_wrapper(owner_name);
        match (owner_name, path.last(), &args[..]) {
            (_, "Err", _) => return Value::Bottom,
            ("f32" | "f64", "from", [Value::Int(number)]) => return Value::Float(*number as f64),
            (_, "Some" | "Ok" | "from" | "from_iter" | "try_from", [inner]) => {
                return inner.clone();
            }
            (_, "new", [init @ Value::Closure(..)]) if is_wrapper => {
                return self.call_closure(init, &[]);
            }
            (_, "new", [inner]) if is_wrapper => return inner.clone(),
            ("String", "new" | "with_capacity", _) => return Value::new_string("", location),
            ("Vec", "new" | "with_capacity", _) => return self.create_list(Vec::new()),
            // `Property::new(key, value)`.
            (_, "new", [key, _]) if key.as_key().is_some() => return Value::Tuple(args.into()),
            _ => {}
        }
        if let Some(ty) = self.resolve_type(&path.segments) {
            // A tuple struct constructor, such as `Megabytes(2048)`.
            let fields = (0..).map(|index: usize| index.to_string().into()).zip(args).collect();
            return Value::Object(self.create_object(Object { ty, fields, ..Object::default() }));
        }
        self.call_closure_arguments(&args, &[]);
        let is_type_name = owner_name.starts_with(char::is_uppercase) && owner_name != "Default";
        let external_type =
            if is_type_name { Type::External(owner_name.into()) } else { Type::Unknown };
        let ty = self.resolve_type(owner).unwrap_or(external_type);
        let result = self.create_object(Object { ty, ..Object::default() });
        if let ("Command", [Value::String(program, location)]) = (owner_name, &args[..]) {
            self.parse_argument(result, program, Some(*location));
        }
        // `Job::new(conf)` inherits the settings of `conf`.
        let sources = args.iter().flat_map(|arg| self.find_objects_with_settings(arg));
        if let Some(source) = get_unique(sources).filter(|_| !owner_name.is_empty()) {
            self.copy_settings(result, source, &self.guard.clone());
        }
        Value::Object(result)
    }
}
