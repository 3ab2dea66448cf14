//! The syntax that the analysis reads. Local variables are already resolved to slots.

use rustc_hash::FxHashMap;

use crate::source::{Name, Span};
use crate::trace::Operator;

#[derive(Clone, Debug, Default)]
pub struct Path {
    pub segments: Vec<Name>,
    /// The type arguments of the last segment that has any.
    pub args: Vec<Type>,
}

impl Path {
    pub fn last(&self) -> &str {
        self.segments.last().map_or("", Name::as_str)
    }

    /// The last segment if it may be a variant of `Option` or `Result`, and otherwise `""`.
    pub fn get_standard_variant(&self) -> &str {
        match &self.segments[..] {
            [.., owner, _]
                if owner != "Option"
                    && !owner.ends_with("Result")
                    && owner.starts_with(char::is_uppercase) =>
            {
                ""
            }
            _ => self.last(),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Type {
    Path(Path),
    Reference {
        is_mutable: bool,
        referent: Box<Type>,
    },
    Tuple(Vec<Type>),
    Slice(Box<Type>),
    Array(Box<Type>, Box<Expr>),
    /// `dyn` bounds. An `Item = T` or a `-> T` is the bound's last argument.
    Dyn(Vec<Path>),
    Impl(Vec<Path>),
    Unknown,
}

impl Type {
    pub fn is_shared_reference(&self) -> bool {
        matches!(self, Self::Reference { is_mutable: false, .. })
    }
}

#[derive(Debug)]
pub struct Generic {
    pub name: Name,
    pub bounds: Vec<Path>,
}

#[derive(Debug, Default)]
pub struct Imports {
    /// A name may be imported once for each `cfg` branch or namespace.
    pub names: FxHashMap<Name, Vec<Import>>,
    pub globs: Vec<Import>,
}

#[derive(Debug, PartialEq)]
pub struct Import {
    pub path: Vec<Name>,
    /// Whether it has any kind of `pub`.
    pub is_exported: bool,
}

#[derive(Debug, Default)]
pub struct Signature {
    pub generics: Vec<Generic>,
    /// Whether the first parameter is `self`.
    pub has_receiver: bool,
    pub params: Vec<Param>,
    pub output: Option<Type>,
    /// The variables that the parameters bind, which are the body's first slots.
    pub(super) locals: Vec<Local>,
}

#[derive(Clone, Debug)]
pub struct Param {
    pub pattern: Pattern,
    pub ty: Type,
}

#[derive(Debug)]
pub struct Body {
    pub locals: Vec<Local>,
    pub value: Expr,
    /// Whether it contains a macro expansion, whose spans do not match the source text.
    pub has_expansions: bool,
}

#[derive(Clone, Debug)]
pub struct Local {
    pub name: Name,
    pub span: Span,
    pub is_used: bool,
    pub is_mutable: bool,
}

/// An index into [`Body::locals`].
pub type Slot = u32;

#[derive(Debug)]
pub struct TypeDef {
    pub generics: Vec<Generic>,
    pub derives: Vec<Name>,
    /// Whether serde nests a variant's contents in their own object, which is the default.
    pub wraps_variants: bool,
    pub kind: TypeDefKind,
}

#[derive(Debug)]
pub enum TypeDefKind {
    Struct(Vec<Field>),
    Enum(Vec<Variant>),
    Alias(Type),
}

#[derive(Debug)]
pub struct Variant {
    pub name: Name,
    pub fields: Vec<Field>,
}

#[derive(Debug)]
pub struct Field {
    /// A tuple field is named by its position.
    pub name: Name,
    pub ty: Type,
    pub is_serialized: bool,
}

#[derive(Debug)]
pub struct ConstDef {
    pub ty: Type,
    pub body: Body,
}

#[derive(Debug)]
pub struct ImplHeader {
    pub generics: Vec<Generic>,
    pub implements: Option<Path>,
    pub ty: Type,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

impl Expr {
    /// Whether it is `Default::default()`, whose type is inferred from its context.
    pub fn is_default(&self) -> bool {
        let ExprKind::Call(callee, _) = &self.kind else { return false };
        matches!(&callee.kind, ExprKind::Path(path) if path.segments == ["Default", "default"])
    }
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Int(i64),
    Bool(bool),
    Text(Name),
    /// A float as written, without its suffix.
    Float(Name),
    /// An expression whose value is irrelevant to the analysis.
    Other,
    Local(Slot),
    Path(Path),
    Field(Box<Expr>, Name),
    Index(Box<Expr>, Box<Expr>),
    Reference {
        is_mutable: bool,
        referent: Box<Expr>,
    },
    Deref(Box<Expr>),
    Not(Box<Expr>),
    Negate(Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    Assign(Box<Expr>, Box<Expr>),
    CompoundAssign(Operator, Box<Expr>, Box<Expr>),
    Call(Box<Expr>, Vec<Expr>),
    Method(Box<Method>),
    Struct(Box<StructLiteral>),
    Tuple(Vec<Expr>),
    /// An array or a `vec![..]`.
    List(Vec<Expr>),
    Repeat {
        element: Box<Expr>,
        count: Box<Expr>,
    },
    Range {
        start: Option<Box<Expr>>,
        end: Option<Box<Expr>>,
        is_inclusive: bool,
    },
    Cast(Box<Expr>, Box<Type>),
    Try(Box<Expr>),
    Await(Box<Expr>),
    /// A closure, or an `async` block as a closure that is called at once.
    Closure(Box<Closure>),
    Block(Box<Block>),
    If {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Option<Box<Expr>>,
    },
    Let(Box<Pattern>, Box<Expr>),
    Match(Box<Expr>, Vec<Arm>),
    Loop(Box<Loop>),
    Break(Option<Name>, Option<Box<Expr>>),
    Continue(Option<Name>),
    Return(Option<Box<Expr>>),
    /// A diverging call, such as `panic!`, `bail!` or `process::exit`.
    Abort,
    Macro(Box<Macro>),
}

#[derive(Clone, Debug)]
pub struct Method {
    pub receiver: Expr,
    pub name: Name,
    pub name_span: Span,
    pub turbofish: Option<Type>,
    pub args: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub struct StructLiteral {
    pub path: Path,
    pub fields: Vec<(Name, Expr)>,
    pub rest: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Closure {
    pub params: Vec<Param>,
    pub output: Option<Type>,
    pub body: Expr,
    /// The enclosing function's variables that it mentions.
    pub captures: Vec<Slot>,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub label: Option<Name>,
    pub statements: Vec<Statement>,
    pub value: Option<Expr>,
}

#[derive(Clone, Debug)]
pub enum Statement {
    Let(Box<Binding>),
    Expr(Expr),
}

impl Statement {
    pub fn span(&self) -> Span {
        match self {
            Self::Let(binding) => binding.span,
            Self::Expr(expr) => expr.span,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Binding {
    pub pattern: Pattern,
    pub ty: Type,
    pub value: Option<Expr>,
    pub otherwise: Option<Expr>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub body: Expr,
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub label: Option<Name>,
    /// From the keyword to just before the body.
    pub header: Span,
    pub control: LoopControl,
    pub body: Expr,
}

#[derive(Clone, Debug)]
pub enum LoopControl {
    Infinite,
    While(Expr),
    For(Pattern, Expr),
}

/// A macro call that is neither desugared nor expanded.
#[derive(Clone, Debug)]
pub struct Macro {
    pub path: Path,
    /// Its arguments, then the variables that its format string names. `None` if they are not
    /// expressions.
    pub args: Option<Vec<Expr>>,
    /// If `args` is `None`, the calls and variables that were recognized among the tokens.
    pub fragments: Vec<Expr>,
    /// The arguments that a format string prints with `{:?}`, by index in `args`.
    pub debug_argument_indices: Vec<usize>,
}

#[derive(Clone, Debug)]
pub enum Pattern {
    Wildcard,
    /// `..` among the elements of a tuple or slice.
    Rest,
    Bind {
        slot: Slot,
        is_by_reference: bool,
        inner: Option<Box<Pattern>>,
    },
    /// `&pattern`.
    Deref(Box<Pattern>),
    Tuple(Vec<Pattern>),
    Slice(Vec<Pattern>),
    /// A struct, an enum's variant or a constant.
    Variant {
        path: Path,
        fields: Vec<(Name, Pattern)>,
    },
    Or(Vec<Pattern>),
    /// A literal or a range.
    Value(Box<Expr>),
}
