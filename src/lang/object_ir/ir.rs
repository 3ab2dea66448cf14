//! The IR of one file. Expressions and patterns are stored in arenas, so nothing nests in memory.

use std::ops::Index;

use rustc_hash::FxHashMap;

use super::summary::Summary;
use crate::source::{Directive, Name, Span, SyntaxError, index_type};

index_type! {
    ExprId;
    PatternId;
    FunctionIndex;
    ClassIndex;
}

/// Follows the name of a property in that of its setter.
pub const SETTER_SUFFIX: &str = "_=";

impl FunctionIndex {
    /// The statements at the top level of the file.
    pub const TOP_LEVEL: Self = Self::new(0);
}

impl ClassIndex {
    /// The namespace of the file itself.
    pub const FILE: Self = Self::new(0);
}

#[derive(Default)]
pub struct Module {
    pub classes: Vec<Class>,
    pub functions: Vec<Function>,
    pub exprs: Vec<Expr>,
    pub patterns: Vec<Pattern>,
    /// The packages whose members are in scope, outermost first. The last one contains the file.
    pub packages: Vec<Vec<Name>>,
    /// The modules, packages and objects whose members are all imported.
    pub wildcard_imports: Vec<ImportPath>,
    /// Whether it is a program or a notebook, so that no other project calls its functions.
    pub is_script: bool,
    pub directives: Vec<Directive>,
    /// In source order.
    pub errors: Vec<SyntaxError>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ImportPath {
    /// The number of leading dots of a relative import.
    pub level: u32,
    pub segments: Vec<Name>,
}

/// A class, or a namespace: the file or a singleton object.
pub struct Class {
    pub name: Name,
    pub name_span: Span,
    pub kind: ClassKind,
    /// The enclosing class. Only the file has none.
    pub parent: Option<ClassIndex>,
    /// In the order in which members are looked up.
    pub bases: Vec<TypeExpr>,
    /// The statements of its body. Its variables are those of a namespace or of the class itself.
    pub body: FunctionIndex,
    /// The slots of `body` by name. A nested class, an import and a function of a namespace have one.
    pub members: FxHashMap<Name, u32>,
    /// The functions that are defined directly in it, including overloads and constructors.
    pub functions: Vec<FunctionIndex>,
    /// The fields of an instance that are declared, or assigned through the receiver.
    pub fields: Vec<Field>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ClassKind {
    Namespace,
    Instantiable,
    /// Adds its methods to the type of its constructor's first argument.
    Extension,
}

pub struct Field {
    pub name: Name,
    pub ty: Option<TypeExpr>,
    /// The expressions that are assigned to it through the receiver.
    pub values: Vec<ExprId>,
    /// Whether it may be assigned in a way that `values` does not list.
    pub is_mutable: bool,
}

pub struct Function {
    pub name: Name,
    pub name_span: Span,
    pub span: Span,
    pub kind: FunctionKind,
    pub owner: ClassIndex,
    /// The function whose variables are in scope.
    pub parent: Option<FunctionIndex>,
    /// A receiver is the first parameter.
    pub parameters: Vec<Parameter>,
    pub result: Option<TypeExpr>,
    /// `None` if it is abstract. The value of the body is the result, unless a `return` is reached.
    pub body: Option<ExprId>,
    /// Includes the variables of its lambdas.
    pub locals: Vec<Local>,
    pub decorators: Vec<ExprId>,
    pub is_private: bool,
    /// Whether naming it calls it, as with a property or a `def` that has no parameter list.
    pub is_property: bool,
    pub(super) summary: Summary,
}

#[derive(Clone, Copy, PartialEq)]
pub enum FunctionKind {
    /// It has no receiver: a free or nested function, a static method, or one of a singleton.
    Function,
    Method,
    /// Initializes its receiver.
    Constructor,
    /// Its first parameter is written as a receiver, and it is found by name alone.
    Extension,
    /// The statements of a file, or of the body of a class.
    Body,
}

pub struct Parameter {
    pub slot: u32,
    pub kind: ParameterKind,
    pub default: Option<ExprId>,
    /// The index of its parameter list.
    pub list: u8,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ParameterKind {
    Single,
    /// A list of the remaining positional arguments.
    Variadic,
    /// A map of the remaining named arguments.
    Keywords,
    /// The compiler supplies it if the call does not.
    Implicit,
}

pub struct Local {
    pub name: Name,
    pub span: Span,
    pub ty: Option<TypeExpr>,
    /// What the name means without running any code. A class and its companion object share a name.
    pub definitions: Vec<Definition>,
    /// In source order.
    pub assignments: Vec<Assignment>,
    /// Each with its offset, in source order.
    pub uses: Vec<(u32, Use)>,
}

/// A use of a variable that may show its type.
pub enum Use {
    /// A method or an attribute.
    Member(Name),
    /// It is added into another variable, which has the sum from `offset` on.
    Term { sum: VariableId, offset: u32 },
}

#[derive(Clone)]
pub enum Definition {
    Function(FunctionIndex),
    Class(ClassIndex),
    Import(ImportPath),
    TypeAlias(TypeExpr),
}

/// A binding of `pattern`, which contains the variable.
#[derive(Clone, Copy)]
pub struct Assignment {
    pub pattern: PatternId,
    pub source: AssignmentSource,
    /// The offset from which the variable has the value.
    pub offset: u32,
}

#[derive(Clone, Copy)]
pub enum AssignmentSource {
    Value(ExprId),
    ElementOf(ExprId),
    /// A compound assignment, or a parameter of a lambda.
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct VariableId {
    pub function: FunctionIndex,
    pub slot: u32,
}

#[derive(Clone)]
pub enum TypeExpr {
    /// An expression that names a type, with its type arguments.
    Named(ExprId, Vec<Self>),
    Tuple(Vec<Self>),
    /// The type or `None`.
    Nullable(Box<Self>),
    /// That of a variadic parameter.
    List(Box<Self>),
    Callable,
    /// That of a function without a result.
    Unit,
    Unknown,
}

pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    /// The function that contains it.
    pub function: FunctionIndex,
}

pub enum ExprKind {
    /// A value about which nothing is known, such as that of code that does not parse.
    Unknown,
    /// `None` or `null`.
    Null,
    /// An integer, or a Boolean as 0 or 1.
    Int(i64),
    Float(f64),
    Text(Name),
    /// A string that is formatted from its parts. In Python, one with a format specifier is in a block.
    Interpolation(Vec<ExprId>),
    Tuple(Vec<ExprId>),
    /// A list or a set.
    List(Vec<ExprId>),
    /// A missing key means that the value is another map, whose entries are included.
    Map(Vec<(Option<ExprId>, ExprId)>),
    /// All elements of a collection, as arguments or as elements.
    Spread(ExprId),
    Lambda(Box<Lambda>),

    Variable(VariableId),
    /// A name that no enclosing function declares. The resolver looks it up.
    Name(Name),
    /// The receiver of the enclosing method, with lookup starting at the bases of its class.
    Super,
    /// The constructor of a base of the enclosing class, by index, on the current receiver.
    BaseConstructor(usize),
    /// The constructor of a class, as opposed to its companion object.
    New(TypeExpr),
    /// A field, a member of a namespace, or a method. Without a call, it may still be one.
    Attribute {
        base: ExprId,
        name: Name,
        name_span: Span,
    },
    Index(ExprId, ExprId),
    Slice {
        base: ExprId,
        start: Option<ExprId>,
        end: Option<ExprId>,
    },
    Call {
        callee: ExprId,
        arguments: Vec<Argument>,
    },

    /// An operator, by its symbol: `+`, `//`, `==`, `&`, `===`. It is a method of a non-number.
    Binary(Name, ExprId, ExprId),
    /// `-`, `~` or `!`.
    Unary(Name, ExprId),
    /// The negation of the operand's truth value.
    Not(ExprId),
    /// Short-circuit operators, which are `&&` and `||` methods of an operand that has lineage.
    And(ExprId, ExprId),
    Or(ExprId, ExprId),
    /// Whether the value matches the pattern: `is None`, `isInstanceOf`.
    Matches(ExprId, PatternId),
    /// The value, which is known to have the type.
    Cast(ExprId, TypeExpr),
    /// The list of the elements that a loop over the value visits.
    Elements(ExprId),

    /// Its value is that of its last expression. That of any other is discarded.
    Block(Vec<ExprId>),
    /// Evaluates and discards the value.
    Discard(ExprId),
    /// Its value is the assigned value.
    Assign(PatternId, ExprId),
    /// `target += value`, by the symbol of the binary operator.
    CompoundAssign(Name, ExprId, ExprId),
    /// Pairs of a condition and a body, and the `else` branch.
    If(Vec<(ExprId, ExprId)>, Option<ExprId>),
    Match(ExprId, Vec<Arm>),
    Loop(Loop),
    Break,
    Continue,
    Return(Option<ExprId>),
    Throw,
    Try {
        body: ExprId,
        handlers: Vec<ExprId>,
        finally: Option<ExprId>,
    },
    /// Runs `body` inside a context manager, whose value is bound to `pattern`.
    With {
        context: ExprId,
        pattern: Option<PatternId>,
        body: ExprId,
    },
}

pub struct Argument {
    pub value: ExprId,
    pub name: Option<Name>,
    /// The index of its argument list, in `f(a)(b)` of a language with several parameter lists.
    pub list: u8,
}

/// Its variables are slots of the enclosing function.
pub struct Lambda {
    /// Each with its default value.
    pub parameters: Vec<(PatternId, Option<ExprId>)>,
    pub body: ExprId,
    /// The slots of the enclosing function that it uses and does not declare.
    pub captures: Vec<u32>,
}

pub struct Arm {
    pub pattern: PatternId,
    pub guard: Option<ExprId>,
    pub body: ExprId,
}

pub struct Loop {
    /// From the keyword to the end of the condition or of the collection.
    pub header: Span,
    pub control: LoopControl,
    pub body: ExprId,
}

#[derive(Clone, Copy)]
pub enum LoopControl {
    For(PatternId, ExprId),
    While(ExprId),
    DoWhile(ExprId),
}

pub enum Pattern {
    Wildcard,
    /// A variable, a name, an attribute or an element, which is assigned.
    Target(ExprId),
    /// Matches an equal value.
    Literal(ExprId),
    /// The elements of a tuple or a list.
    Sequence(Vec<PatternId>),
    /// In a sequence: a list of the remaining elements.
    Rest(PatternId),
    /// Matches an instance of the type, and its constructor's arguments by position.
    Instance(TypeExpr, Vec<PatternId>),
    /// Matches if all do: `x @ pattern`, `x: Type`, `a = b = value`.
    All(Vec<PatternId>),
    Any(Vec<PatternId>),
}

macro_rules! index_module {
    ($($index:ty => $field:ident: $item:ty;)*) => {$(
        impl Index<$index> for Module {
            type Output = $item;

            fn index(&self, id: $index) -> &$item {
                &self.$field[id.index()]
            }
        }
    )*};
}

index_module! {
    ExprId => exprs: Expr;
    PatternId => patterns: Pattern;
    FunctionIndex => functions: Function;
    ClassIndex => classes: Class;
}

impl Index<VariableId> for Module {
    type Output = Local;

    fn index(&self, id: VariableId) -> &Local {
        &self[id.function].locals[id.slot as usize]
    }
}

impl AssignmentSource {
    pub fn as_value(self) -> Option<ExprId> {
        if let Self::Value(value) = self { Some(value) } else { None }
    }
}

impl Function {
    pub fn has_receiver(&self) -> bool {
        !matches!(self.kind, FunctionKind::Function | FunctionKind::Body)
            && !self.parameters.is_empty()
    }
}

impl Module {
    /// The variable that `pattern` is, if it is nothing else.
    pub fn as_variable(&self, pattern: PatternId) -> Option<VariableId> {
        match self[pattern] {
            Pattern::Target(target) if let ExprKind::Variable(id) = self[target].kind => Some(id),
            Pattern::All(ref parts) => parts.iter().find_map(|&part| self.as_variable(part)),
            _ => None,
        }
    }

    /// Calls `visit` on each expression that `pattern` assigns.
    pub fn for_each_target(&self, pattern: PatternId, visit: &mut impl FnMut(ExprId)) {
        match &self[pattern] {
            Pattern::Wildcard | Pattern::Literal(_) => {}
            Pattern::Target(target) => visit(*target),
            Pattern::Rest(inner) => self.for_each_target(*inner, visit),
            Pattern::Sequence(parts)
            | Pattern::Instance(_, parts)
            | Pattern::All(parts)
            | Pattern::Any(parts) => {
                parts.iter().for_each(|&part| self.for_each_target(part, visit));
            }
        }
    }

    /// Whether evaluating `expr` can give a value, as opposed to a statement.
    pub fn has_value(&self, expr: ExprId) -> bool {
        use ExprKind::*;
        match &self[expr].kind {
            Block(exprs) => exprs.last().is_some_and(|&last| self.has_value(last)),
            If(arms, otherwise) => {
                otherwise.is_some() && arms.iter().any(|it| self.has_value(it.1))
            }
            Match(_, arms) => arms.iter().any(|arm| self.has_value(arm.body)),
            Try { body, .. } | With { body, .. } => self.has_value(*body),
            Discard(_) | Assign(..) | CompoundAssign(..) | Loop(_) => false,
            Break | Continue | Return(_) | Throw => false,
            _ => true,
        }
    }

    /// The collection that `expr` indexes, or that the loop which binds the variable `expr` visits.
    pub fn find_container(&self, expr: ExprId) -> Option<ExprId> {
        let container = match self[expr].kind {
            ExprKind::Index(base, _) => base,
            ExprKind::Variable(id)
                if let [Assignment { source: AssignmentSource::ElementOf(base), .. }] =
                    self[id].assignments[..] =>
            {
                base
            }
            _ => return None,
        };
        let container =
            if let ExprKind::Elements(inner) = self[container].kind { inner } else { container };
        matches!(self[container].kind, ExprKind::Variable(_) | ExprKind::Attribute { .. })
            .then_some(container)
    }

    /// Whether `expr` is the receiver of a method.
    pub fn is_receiver(&self, expr: ExprId) -> bool {
        matches!(self[expr].kind, ExprKind::Variable(id)
            if self[id.function].has_receiver() && self[id.function].parameters[0].slot == id.slot)
    }
}
