//! The items of one file. Each is parsed on first use and cached.

use std::ops::Range;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::code::{Code, Parsed};
use super::linkage::{FreeNames, Linkage, MacroDefinition};
use super::{directive, ir, lower, scan};
use crate::source::{Directive, Name, Span, SyntaxError};
use crate::symbols::CallName;

/// Properties of a function body, computed from its tokens without parsing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TokenSummary {
    /// The byte offset of the last loop from the start of the body. A `for_each` counts as a loop,
    /// as does an adapter whose closure may mutate a captured variable.
    pub(super) last_loop_offset: Option<u32>,
    /// Whether a loop may contain a loop-carried assignment.
    pub has_loop_carried_assignment: bool,
    /// Whether a loop contains a compound assignment such as `+=`.
    pub has_compound_assignment: bool,
    /// Whether a closure that is bound to a variable contains an assignment.
    pub has_assigning_closure: bool,
    /// Whether the body calls a method that writes to a cell or acquires a lock.
    pub writes_to_cell: bool,
}

impl TokenSummary {
    pub fn has_loop(self) -> bool {
        self.last_loop_offset.is_some()
    }
}

#[derive(Debug, Default)]
pub struct ItemTree {
    /// The file's own scope is the first.
    pub scopes: Vec<Scope>,
    /// Sorted by start offset.
    pub functions: Vec<Function>,
    pub types: Vec<TypeItem>,
    pub consts: Vec<Const>,
    pub impls: Vec<Impl>,
    pub modules: Vec<ModuleDeclaration>,
    pub directives: Vec<Directive>,
    /// The items whose `cfg` is false in every build.
    pub(super) disabled: Vec<Span>,
    pub(super) call_names: Vec<CallName>,
    /// The macros that are short enough to expand, by name and in source order.
    pub(super) macros: FxHashMap<Name, Vec<MacroRules>>,
    pub free_names: FreeNames,
    /// Set once the module tree is known.
    pub linkage: OnceLock<Linkage>,
    /// Whether the text has a key of a job setting. Set on first use.
    pub has_job_key: OnceLock<bool>,
    /// A lexical error or an exceeded limit.
    pub error: Option<SyntaxError>,
}

impl ItemTree {
    pub fn scan(text: &str) -> Self {
        scan::scan_item_tree(text, &Linkage::default())
    }

    pub fn scan_linked(text: &str, linkage: Linkage) -> Self {
        let item_tree = scan::scan_item_tree(text, &linkage);
        Self { linkage: linkage.into(), ..item_tree }
    }

    pub fn get_calls(&self, function: &Function) -> &[CallName] {
        &self.call_names[function.calls.clone()]
    }

    pub fn get_body<'a>(
        &self,
        function: &'a Function,
        text: &str,
    ) -> Option<Result<&'a ir::Body, &'a SyntaxError>> {
        let imported = |name: &str| {
            let mut macros = self.linkage.get()?.macros.iter();
            macros.find(|(imported, _)| imported == name).map(|(_, definition)| definition)
        };
        self.parse_body(function, function.body.as_ref()?, text, imported)
    }

    /// Like [`Self::get_body`], but the macros of other files are not expanded. An edit or a
    /// message needs the expressions that the file contains.
    pub fn get_written_body<'a>(&self, function: &'a Function, text: &str) -> Option<&'a ir::Body> {
        let body = self.get_body(function, text)?.ok()?;
        if !body.has_expansions {
            return Some(body);
        }
        let code = &function.body.as_ref()?.code;
        let written = function.written_body.get_or_init(|| Box::new(Parsed::new(code.clone())));
        self.parse_body(function, written, text, |_| None)?.ok()
    }

    fn parse_body<'a, 'm>(
        &'m self,
        function: &'a Function,
        body: &'a Parsed<ir::Body>,
        text: &str,
        find_imported: impl Fn(&str) -> Option<&'m MacroDefinition>,
    ) -> Option<Result<&'a ir::Body, &'a SyntaxError>> {
        let end = function.block?.end;
        let rules = |name: &str| {
            let mut named = self.macros.get(name).into_iter().flatten();
            let local = named.rfind(|it| it.origin != MacroOrigin::Imported && it.offset < end);
            Some(&*local.map(|it| &it.definition).or_else(|| find_imported(name))?.rules)
        };
        let parse =
            |signature| body.get_or_parse(|code| lower::parse_body(text, code, signature, &rules));
        Some(function.signature(text).and_then(parse))
    }

    /// For the scan, which has seen only the earlier macros. In an expansion, `offset` does not
    /// index the file.
    pub(super) fn find_macro_before(&self, name: &str, offset: u32) -> Option<&MacroRules> {
        let named = self.macros.get(name)?;
        named.iter().rfind(|it| it.offset < offset).or(named.last())
    }

    /// The macros that other files can call.
    pub fn iter_shared_macros(&self) -> impl Iterator<Item = (&Name, &MacroDefinition)> {
        self.macros.iter().filter_map(|(name, named)| {
            Some((name, &named.iter().rfind(|it| it.origin == MacroOrigin::Module)?.definition))
        })
    }

    /// The greatest value among the constants called `name`, if each is integer arithmetic.
    pub fn evaluate_constant(&self, name: &str, text: &str) -> Option<u64> {
        directive::evaluate_constant(name, &|name| {
            let named = self.consts.iter().filter(|it| it.name == name);
            named.map(|it| it.definition.code.get_text(text)).collect()
        })
    }
}

/// A macro that the file can call. Its rules are summarized like a function body.
#[derive(Debug)]
pub(super) struct MacroRules {
    pub definition: MacroDefinition,
    pub origin: MacroOrigin,
    /// The offset in the file from which it is visible.
    pub offset: u32,
    pub summary: TokenSummary,
    pub calls: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum MacroOrigin {
    Module,
    /// A function body, an expansion, or code that a typical build omits.
    Local,
    Imported,
}

/// An index into one of the [`ItemTree`]'s lists.
#[derive(Clone, Copy, Debug)]
pub enum Item {
    Function(u32),
    Type(u32),
    Const(u32),
    Module(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScopeKind {
    Module,
    /// A function body, where the names of the enclosing scope are also visible.
    Body,
}

#[derive(Debug)]
pub struct Scope {
    pub kind: ScopeKind,
    pub parent: Option<u32>,
    /// The items of each name, and how many at their end a typical build omits.
    pub(super) items: FxHashMap<Name, (Vec<Item>, usize)>,
    pub(super) uses: Vec<Use>,
    /// The modules that stand for its `include!` calls.
    pub(super) included: Vec<Name>,
    pub(super) imports: OnceLock<ir::Imports>,
}

/// A `use` or an `extern crate`.
#[derive(Debug)]
pub(super) struct Use {
    pub code: Code,
    pub is_exported: bool,
    pub is_test: bool,
    pub is_atypical: bool,
}

impl Scope {
    pub fn items(&self, name: &str) -> &[Item] {
        self.items.get(name).map_or(&[], |(items, _)| items)
    }

    pub fn imports(&self, text: &str) -> &ir::Imports {
        self.imports.get_or_init(|| scan::parse_imports(text, self))
    }
}

#[derive(Debug)]
pub struct ModuleDeclaration {
    pub name: Name,
    pub span: Span,
    pub parent: u32,
    /// The scope of an inline module.
    pub inline_scope: Option<u32>,
    /// The value of `#[path]`, or of each `cfg_attr` that may set it.
    pub paths: Vec<String>,
    pub is_test: bool,
    /// Behind a `cfg` or inside a macro, so that its file may be absent.
    pub is_conditional: bool,
    /// Whether it stands for an `include!` of the file at `paths`.
    pub is_included: bool,
    pub(super) is_atypical: bool,
}

#[derive(Debug)]
pub struct Function {
    pub name: Name,
    pub name_span: Span,
    /// From `fn` to the end of the body.
    pub span: Span,
    /// The scope in which its signature and body resolve names.
    pub scope: u32,
    /// The `impl` or trait that it is in.
    pub parent_impl: Option<u32>,
    pub is_public: bool,
    pub is_async: bool,
    pub is_test: bool,
    /// Inside a macro's arguments, which need not be Rust.
    pub is_in_macro: bool,
    pub summary: TokenSummary,
    pub(super) is_atypical: bool,
    pub(super) block: Option<Span>,
    pub(super) calls: Range<usize>,
    pub(super) signature: Parsed<ir::Signature>,
    pub(super) body: Option<Parsed<ir::Body>>,
    pub(super) written_body: OnceLock<Box<Parsed<ir::Body>>>,
}

impl Function {
    pub fn signature(&self, text: &str) -> Result<&ir::Signature, &SyntaxError> {
        self.signature.get_or_parse(|code| lower::parse_signature(text, code))
    }

    /// Whether an identifier or a keyword in the header contains `substring`. This does not parse it.
    pub fn header_contains(&self, text: &str, substring: &str) -> bool {
        let header = self.signature.code.get_text(text);
        // Without a comment or a literal, every match is in an identifier.
        if header.contains(['/', '"']) {
            super::has_identifier(header, substring, |it| it.contains(substring))
        } else {
            header.contains(substring)
        }
    }

    /// The byte offset of its last loop in the file.
    pub fn get_last_loop_offset(&self) -> Option<u32> {
        Some(self.block?.start + self.summary.last_loop_offset?)
    }

    pub fn has_body(&self) -> bool {
        self.block.is_some()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeKind {
    Data,
    Alias,
    Trait,
}

#[derive(Debug)]
pub struct TypeItem {
    pub name: Name,
    pub name_span: Span,
    pub kind: TypeKind,
    /// Includes its attributes.
    pub span: Span,
    pub scope: u32,
    pub is_public: bool,
    pub(super) definition: Parsed<ir::TypeDef>,
}

impl TypeItem {
    /// The fields of a struct or enum, or an alias's target.
    pub fn definition(&self, text: &str) -> Option<&ir::TypeDef> {
        let parse = || self.definition.get_or_parse(|code| lower::parse_type_def(text, code)).ok();
        (self.kind != TypeKind::Trait).then(parse).flatten()
    }
}

/// A `const` or `static`.
#[derive(Debug)]
pub struct Const {
    pub name: Name,
    pub scope: u32,
    pub parent_impl: Option<u32>,
    pub(super) definition: Parsed<ir::ConstDef>,
}

impl Const {
    pub fn definition(&self, text: &str) -> Option<&ir::ConstDef> {
        self.definition.get_or_parse(|code| lower::parse_const_def(text, code)).ok()
    }
}

/// An `impl` block, or the block of a trait.
#[derive(Debug)]
pub struct Impl {
    pub scope: u32,
    /// The last segment of the path of the type, or the trait's own name.
    pub type_name: Name,
    /// The last segment of the path of the trait that it implements.
    pub trait_name: Option<Name>,
    /// For the body of a trait definition, the index of that trait.
    pub declared_trait: Option<u32>,
    pub is_test: bool,
    /// The Cargo features that its `cfg` attributes require.
    pub required_features: Vec<Name>,
    pub functions: Range<u32>,
    pub(super) header: Parsed<ir::ImplHeader>,
}

impl Impl {
    pub fn header(&self, text: &str) -> Option<&ir::ImplHeader> {
        let parse = || self.header.get_or_parse(|code| lower::parse_impl_header(text, code)).ok();
        self.declared_trait.is_none().then(parse).flatten()
    }
}
