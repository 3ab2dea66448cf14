//! The join of two objects.

use std::rc::Rc;

use super::{JoinContext, JoinKind, TermKind};
use crate::interpreter::variable::PathSegment;
use crate::interpreter::{Interpreter, Lineage, Object, TypedNode, Value};
use crate::source::Name;
use crate::symbols::{FieldKey, Type};
use crate::trace::{InstructionId, Op, Operator, Provenance};

/// How the children of two lineage nodes are compared.
#[derive(Clone, Copy, PartialEq)]
enum Children {
    /// Both sides are one node, whose assigned fields are joined separately.
    Separate,
    /// The sides are different nodes, whose children have been folded into them.
    Summarized,
}

impl Interpreter<'_> {
    pub(super) fn join_objects(
        &mut self,
        left: &Rc<Object>,
        right: &Rc<Object>,
        context: &mut JoinContext,
    ) -> Value {
        let phi = left.get_own_node().and_then(|node| self.trace.get_phi(node));
        let is_phi = phi.is_some_and(|(owner, _)| Some(owner) == context.kind.get_loop());
        let children =
            if left.id != right.id || is_phi { Children::Summarized } else { Children::Separate };
        let [left, right] = [left, right].map(|object| match children {
            Children::Summarized
                if let Value::Object(summary) =
                    self.summarize_children(&Value::Object(object.clone())) =>
            {
                summary
            }
            _ => object.clone(),
        });
        let ty = self.join_types(&left, &right);
        let mut joined = Object::new(self.join_identities(&left, &right, context.kind), ty);
        // The discovery iteration may have skipped the call that sets the variant.
        let is_replaced = left.id != right.id && matches!(context.kind, JoinKind::InsertPhis(_));
        if left.tag.or(right.tag).is_some() || (is_replaced && joined.ty.is_user_defined()) {
            let [left, right] = [&left, &right].map(|object| self.get_tag(object));
            joined.tag = Some(self.join_terms(left, right, TermKind::Tag, context));
        }
        joined.lineage = self.join_lineage(&left, &right, &joined.ty, context);

        if let (Some(left), Some(right), None) =
            (&left.boxed, &right.boxed, context.kind.get_loop())
            && left.is_callable()
            && right.is_callable()
        {
            joined.boxed = Some(Rc::new(self.join_values(left, right, context)));
        }

        let owner_count = context.owner_types.len();
        context.owner_types.extend(joined.ty.as_user_defined());
        // All paths through a graph of types are too many. A missing phi node is added in a rerun.
        let id = joined.ty.as_user_defined();
        let is_expanded = is_replaced && id.is_none_or(|id| !context.expanded_types.contains(&id));
        let unread =
            if is_expanded { self.list_unread_fields(&right, &joined) } else { Vec::new() };
        context.expanded_types.extend(id.filter(|_| !unread.is_empty()));
        let keys = merge_keys(&left, &right, unread);
        let mut fields = Vec::with_capacity(keys.len());
        for key in keys {
            let [left, right] =
                [&left, &right].map(|it| self.get_field_to_join(it, &key, children));
            // A dimension is reported under the name of its value.
            let (is_dimension, length) = (
                key.variant.is_none() && matches!(joined.ty, Type::Modelled(_)),
                context.path.len(),
            );
            context.path.extend((!is_dimension).then(|| PathSegment::Field(key.clone())));
            context.dimension = is_dimension.then(|| key.name.clone());
            let kind = context.kind;
            // An implementation's own state grows whatever the other implementations do.
            if let (JoinKind::MinDepth(condition), Some(_)) = (kind, key.as_downcast()) {
                context.kind = JoinKind::Select(condition);
            }
            fields.push((key, self.join_values(&left, &right, context)));
            (context.kind, context.dimension) = (kind, None);
            context.path.truncate(length);
        }
        context.owner_types.truncate(owner_count);
        Object { fields: fields.into(), ..joined }.into()
    }

    /// The term for the variant of `object`.
    pub fn get_tag(&mut self, object: &Object) -> InstructionId {
        object.tag.unwrap_or_else(|| self.trace.intern_instruction(Op::Variant(object.id)))
    }

    /// The condition that `object` is the variant `name`.
    pub fn test_variant(&mut self, object: &Object, name: Name) -> InstructionId {
        let (tag, expected) = (self.get_tag(object), self.trace.create_text(name));
        if object.tag.is_none() && self.is_carried_structure(object) {
            self.trace[tag].provenance.depends_on_lineage = true;
        }
        self.trace.create_binary(Operator::Eq, tag, expected)
    }

    fn join_types(&self, left: &Object, right: &Object) -> Type {
        match (left.ty.as_user_defined(), right.ty.as_user_defined()) {
            (Some(left), Some(right))
                if left != right
                    && let Some(common) =
                        self.context.language.find_common_supertype(left, right) =>
            {
                Type::user_defined(common)
            }
            _ if left.is_opaque() && right.ty != Type::Unknown => right.ty.clone(),
            _ => left.ty.clone(),
        }
    }

    fn join_identities(&mut self, left: &Object, right: &Object, kind: JoinKind) -> InstructionId {
        match kind {
            _ if left.id == right.id => left.id,
            JoinKind::Select(condition) => self.trace.create_select(condition, left.id, right.id),
            JoinKind::ClosePhis(_) => right.id,
            _ => {
                self.result.needs_callers |= matches!(kind, JoinKind::InsertPhis(_))
                    && left.ty == Type::Generic
                    && (!self.reports_untyped_growth()
                        || self.result.untyped_operands.contains(&left.id));
                let provenance =
                    self.trace[left.id].provenance.join(self.trace[right.id].provenance);
                self.create_term(Provenance { element_of: None, ..provenance })
            }
        }
    }

    /// The fields that need a phi node although the loop replaces the object without naming them.
    fn list_unread_fields(&self, replacement: &Object, joined: &Object) -> Vec<FieldKey> {
        let language = self.context.language;
        let is_node = joined.get_class().is_some();
        let may_wrap_lineage = !is_node
            && (replacement.get_contained().is_some()
                || self.trace[replacement.id].provenance.skip.is_some());
        let is_needed = |key: &FieldKey| {
            let get_type = || language.get_field_type(&joined.ty, key);
            match (&key.variant, may_wrap_lineage) {
                (None, true) => true,
                (Some(_), true) => language.may_contain_lineage(&get_type()),
                // A node may store its own depth.
                (None, false) => get_type() == Type::Scalar,
                (Some(_), false) => false,
            }
        };
        match &joined.ty {
            Type::UserDefined(id, _) if may_wrap_lineage || is_node => {
                language.list_fields(*id).into_iter().filter(is_needed).collect()
            }
            Type::Tuple(elements) => (0..elements.len()).map(FieldKey::positional).collect(),
            _ => Vec::new(),
        }
    }

    fn get_field_to_join(
        &mut self,
        object: &Rc<Object>,
        key: &FieldKey,
        children: Children,
    ) -> Value {
        let variant = object.tag.and_then(|tag| self.trace.as_text(tag));
        match object.get_field(key) {
            _ if variant.zip(key.variant.as_ref()).is_some_and(|(own, other)| own != other) => {
                Value::Bottom
            }
            Some(field) => field.clone(),
            // The children are in the node, so no other field has any of its lineage.
            None if children == Children::Summarized && object.get_class().is_some() => {
                self.read_field(&Object::new(object.id, object.ty.clone()).into(), key)
            }
            None => self.read_field(&Value::Object(object.clone()), key),
        }
    }

    fn join_lineage(
        &mut self,
        left: &Object,
        right: &Object,
        ty: &Type,
        context: &mut JoinContext,
    ) -> Lineage {
        let is_loop = context.kind.get_loop().is_some();
        match (&left.lineage, &right.lineage) {
            (
                &Lineage::Own { class, node: left, location },
                &Lineage::Own { class: right_class, node: right, location: right_location },
            ) if class == right_class => {
                let node = match (left, right) {
                    (Some(left), Some(right)) => {
                        Some(self.join_terms(left, right, TermKind::Lineage(class, ty), context))
                    }
                    _ if is_loop => None,
                    _ => left.or(right),
                };
                Lineage::Own { class, node, location: location.max(right_location) }
            }
            (Lineage::MayContain(left), Lineage::MayContain(right))
                if left.class == right.class && !is_loop =>
            {
                let node = self.join_nodes(left, right.node, context);
                Lineage::MayContain(TypedNode { node, ..left.clone() })
            }
            // The enclosing loop's discovery iteration must see what this loop has changed.
            (_, Lineage::MayContain(_))
                if self.control.is_discovering && matches!(context.kind, JoinKind::LoopExit(_)) =>
            {
                right.lineage.clone()
            }
            (_, Lineage::MayContain(_)) if is_loop => Lineage::None,
            (Lineage::None, _) => right.lineage.clone(),
            _ => left.lineage.clone(),
        }
    }
}

/// The assigned fields of both objects and `additional`, each once.
fn merge_keys(left: &Object, right: &Object, additional: Vec<FieldKey>) -> Vec<FieldKey> {
    let mut keys: Vec<_> = left.fields.iter().map(|(key, _)| key.clone()).collect();
    // Both have usually assigned the same fields in the same order.
    let shared_count =
        keys.iter().zip(&right.fields).take_while(|(key, (other, _))| *key == other).count();
    let right_keys = right.fields[shared_count..].iter().map(|(key, _)| key.clone());
    let additional = additional.into_iter().filter(|key| right.get_field(key).is_none());
    keys.extend(right_keys.chain(additional).filter(|key| left.get_field(key).is_none()));
    keys
}
