//! Expression macros. Well-known macros are desugared to the equivalent syntax.

use proc_macro2::{TokenStream, TokenTree};
use syn::Token;
use syn::parse::ParseStream;

use super::{Lowerer, is_punct, rules};
use crate::lang::rust::stdlib::{self, MacroKind};
use crate::lang::rust::syntax::ir::{Arm, Expr, ExprKind, Macro, Path, Pattern};
use crate::source::Span;
use crate::trace::Operator;

/// Macros are not expanded beyond this token count per body or file, or beyond this nesting depth.
pub const MAX_EXPANDED_TOKENS: usize = 200_000;
pub const MAX_EXPANSION_DEPTH: usize = 64;

impl Lowerer<'_> {
    pub fn lower_macro_call(&mut self, call: &syn::Macro) -> Expr {
        let span =
            self.get_path_span(&call.path).to(self.convert_span(call.delimiter.span().join()));
        let path = self.lower_path(&call.path);
        let desugared = stdlib::find_macro(path.last()).and_then(|kind| match kind {
            MacroKind::Abort => Some(ExprKind::Abort),
            MacroKind::Assert => self.lower_assert(call, span),
            MacroKind::AssertEqual => self.lower_assert_eq(call, span),
            MacroKind::Identity => call.parse_body().ok().map(|it| self.lower_expr(&it).kind),
            MacroKind::Try => call.parse_body().ok().map(|it| ExprKind::Try(self.lower_boxed(&it))),
            MacroKind::List => self.lower_vec(call),
            MacroKind::Matches => self.lower_matches(call, span),
            MacroKind::Select => self.lower_select(call, span),
            MacroKind::CfgSelect => {
                self.lower_cfg_branches(call.parse_body_with(parse_cfg_arms), &path, span)
            }
        });
        let desugared = desugared.or_else(|| {
            let branches = (path.last() == "cfg_if").then(|| call.parse_body_with(parse_cfg_if));
            self.lower_cfg_branches(branches?, &path, span)
        });
        let kind = desugared.or_else(|| self.expand_macro(call, &path));
        Expr { kind: kind.unwrap_or_else(|| self.lower_opaque_macro(call, path)), span }
    }

    fn expand_macro(&mut self, call: &syn::Macro, path: &Path) -> Option<ExprKind> {
        let rules =
            self.macros?(path.last()).filter(|_| self.expansion_depth < MAX_EXPANSION_DEPTH)?;
        let (name, brackets) =
            (call.path.segments.first()?.ident.span(), call.delimiter.span().join());
        let (call_site, mut budget) =
            (name.join(brackets)?, MAX_EXPANDED_TOKENS - self.expanded_token_count);
        let code = rules::expand(rules, &call.tokens, call_site, &mut budget);
        self.expanded_token_count = MAX_EXPANDED_TOKENS - budget;
        let block = syn::parse2(quote::quote_spanned!(call_site => { #code }))
            .ok()
            .filter(|_| code.is_some())?;
        self.expansion_depth += 1;
        let lowered = stacker::maybe_grow(32 << 20, 64 << 20, || self.lower_block(&block, None));
        self.expansion_depth -= 1;
        Some(lowered.kind)
    }

    fn lower_assert(&mut self, call: &syn::Macro, span: Span) -> Option<ExprKind> {
        let condition = call.parse_body_with(|input: ParseStream| {
            let condition = input.parse()?;
            input.parse::<TokenStream>().map(|_message| condition)
        });
        Some(abort_unless(self.lower_expr(&condition.ok()?), span))
    }

    fn lower_assert_eq(&mut self, call: &syn::Macro, span: Span) -> Option<ExprKind> {
        let [left, right, ..] = &call.parse_body_with(parse_arguments).ok()?[..] else {
            return None;
        };
        let kind = ExprKind::Binary(Operator::Eq, self.lower_boxed(left), self.lower_boxed(right));
        Some(abort_unless(Expr { kind, span }, span))
    }

    fn lower_vec(&mut self, call: &syn::Macro) -> Option<ExprKind> {
        let items = &call.tokens;
        syn::parse2(quote::quote!([#items])).ok().map(|array| self.lower_expr(&array).kind)
    }

    fn lower_matches(&mut self, call: &syn::Macro, span: Span) -> Option<ExprKind> {
        let (subject, pattern, guard) = call
            .parse_body_with(|input: ParseStream| {
                let subject = input.parse()?;
                input.parse::<Token![,]>()?;
                let pattern = syn::Pat::parse_multi_with_leading_vert(input)?;
                let guard =
                    input.parse::<Option<Token![if]>>()?.map(|_| input.parse()).transpose()?;
                input.parse::<Option<Token![,]>>()?;
                Ok((subject, pattern, guard))
            })
            .ok()?;
        let subject = self.lower_boxed(&subject);
        Some(self.with_scope(|this| {
            let test = ExprKind::Let(Box::new(this.lower_pattern(&pattern)), subject);
            match guard {
                Some(guard) => ExprKind::Binary(
                    Operator::And,
                    Box::new(Expr { kind: test, span }),
                    this.lower_boxed(&guard),
                ),
                None => test,
            }
        }))
    }

    /// `select!` runs one branch, which is chosen at run time.
    fn lower_select(&mut self, call: &syn::Macro, span: Span) -> Option<ExprKind> {
        let branches = call.parse_body_with(parse_select_branches).ok()?;
        let unknown = Expr { kind: ExprKind::Other, span };
        let arm = |(head, body): &SelectBranch| {
            self.with_scope(|this| {
                let guard = head.as_ref().map(|(pattern, future)| {
                    let ready = Expr { kind: ExprKind::Await(this.lower_boxed(future)), span };
                    let bound = Expr {
                        kind: ExprKind::Let(Box::new(this.lower_pattern(pattern)), Box::new(ready)),
                        span,
                    };
                    Expr {
                        kind: ExprKind::Binary(
                            Operator::And,
                            Box::new(bound),
                            Box::new(unknown.clone()),
                        ),
                        span,
                    }
                });
                Arm { pattern: Pattern::Wildcard, guard, body: this.lower_expr(body) }
            })
        };
        let arms = branches.iter().map(arm).collect();
        Some(ExprKind::Match(Box::new(unknown), arms))
    }

    /// `cfg_select!` and `cfg_if!` are `if cfg!(..) { .. } else ..`, because the build is not known.
    fn lower_cfg_branches(
        &mut self,
        bodies: syn::Result<Vec<syn::Expr>>,
        path: &Path,
        span: Span,
    ) -> Option<ExprKind> {
        let mut bodies = bodies.ok()?;
        let mut selection = self.lower_expr(&bodies.pop()?);
        for body in bodies.iter().rev() {
            let path = Path { segments: vec!["cfg".into()], ..path.clone() };
            let (args, fragments, debugged) = (Some(Vec::new()), Vec::new(), Vec::new());
            let kind = ExprKind::Macro(Box::new(Macro {
                path,
                args,
                fragments,
                debug_argument_indices: debugged,
            }));
            let (condition, then) = (Box::new(Expr { kind, span }), self.lower_boxed(body));
            let kind = ExprKind::If { condition, then, otherwise: Some(Box::new(selection)) };
            selection = Expr { kind, span };
        }
        Some(selection.kind)
    }

    fn lower_opaque_macro(&mut self, call: &syn::Macro, path: Path) -> ExprKind {
        let mut args = call
            .parse_body_with(parse_arguments)
            .ok()
            .map(|args| self.lower_exprs(args.iter().map(strip_argument_name)));
        let debugged = args.as_mut().map(|args| self.read_format_string(args)).unwrap_or_default();
        let mut fragments = Vec::new();
        if args.is_none() {
            find_fragments(call.tokens.clone(), &mut fragments);
        }
        let fragments = self.lower_exprs(fragments.iter());
        ExprKind::Macro(Box::new(Macro { path, args, fragments, debug_argument_indices: debugged }))
    }

    /// Appends the variables that the format string captures to `args`. Returns the indices of the
    /// arguments formatted with `{:?}`.
    fn read_format_string(&mut self, args: &mut Vec<Expr>) -> Vec<usize> {
        let format = args.iter().enumerate().find_map(|(index, arg)| match &arg.kind {
            ExprKind::Text(text) => Some((index, text.replace("{{", ""), arg.span)),
            _ => None,
        });
        let Some((mut positional, text, span)) = format else { return Vec::new() };
        let mut debugged = Vec::new();
        for (placeholder, _) in text.split('{').skip(1).filter_map(|rest| rest.split_once('}')) {
            let (name, style) = placeholder.split_once(':').unwrap_or((placeholder, ""));
            let index = if name.is_empty() {
                positional += 1;
                positional
            } else if let Some(slot) = self.lookup(name) {
                args.push(Expr { kind: ExprKind::Local(slot), span });
                args.len() - 1
            } else {
                continue;
            };
            if style.ends_with('?') {
                debugged.push(index);
            }
        }
        debugged
    }
}

fn abort_unless(condition: Expr, span: Span) -> ExprKind {
    ExprKind::If {
        condition: Box::new(condition),
        then: Box::new(Expr { kind: ExprKind::Tuple(Vec::new()), span }),
        otherwise: Some(Box::new(Expr { kind: ExprKind::Abort, span })),
    }
}

/// Collects the expressions in custom macro syntax, as in `json!({"rows": a.count()})` or
/// `info!(n = %b)`.
fn find_fragments(tokens: TokenStream, found: &mut Vec<syn::Expr>) {
    let tokens = Vec::from_iter(tokens);
    for entry in tokens.split(|token| is_punct(token, ",")) {
        let value = match entry {
            [_, punct, next, ..] if is_punct(punct, ":=") && !is_punct(next, ":=>") => &entry[2..],
            _ => entry,
        };
        match &value[usize::from(value.first().is_some_and(|it| is_punct(it, "%?")))..] {
            [TokenTree::Group(group)] => find_fragments(group.stream(), found),
            value @ [TokenTree::Ident(_), ..] => {
                use syn::Expr::{Await, Call, Field, MethodCall, Path, Try};
                let parsed = syn::parse2(value.iter().cloned().collect()).ok();
                found.extend(parsed.filter(|it| {
                    matches!(it, Await(_) | Call(_) | Field(_) | MethodCall(_) | Path(_) | Try(_))
                }));
            }
            _ => {}
        }
    }
}

/// The value of a `name = value` argument, which assigns nothing.
fn strip_argument_name(argument: &syn::Expr) -> &syn::Expr {
    match argument {
        syn::Expr::Assign(named) => &named.right,
        _ => argument,
    }
}

/// Expressions separated by `,` or `=>`.
fn parse_arguments(input: ParseStream) -> syn::Result<Vec<syn::Expr>> {
    let mut arguments = Vec::new();
    while !input.is_empty() {
        arguments.push(input.parse()?);
        if input.parse::<Option<Token![=>]>>()?.is_none()
            && input.parse::<Option<Token![,]>>()?.is_none()
        {
            break;
        }
    }
    Ok(arguments)
}

/// The bodies of the arms `predicate => body`.
fn parse_cfg_arms(input: ParseStream) -> syn::Result<Vec<syn::Expr>> {
    let mut bodies = Vec::new();
    while !input.is_empty() {
        while input.parse::<Option<Token![=>]>>()?.is_none() {
            input.parse::<TokenTree>()?;
        }
        bodies.push(syn::Expr::parse_with_earlier_boundary_rule(input)?);
        input.parse::<Option<Token![,]>>()?;
    }
    Ok(bodies)
}

/// The blocks of `if #[cfg(..)] { .. } else ..`, with an empty one for a missing `else`.
fn parse_cfg_if(input: ParseStream) -> syn::Result<Vec<syn::Expr>> {
    let mut bodies = Vec::new();
    while input.parse::<Option<Token![if]>>()?.is_some() {
        syn::Attribute::parse_outer(input)?;
        bodies.push(syn::Expr::Block(input.parse()?));
        input.parse::<Option<Token![else]>>()?;
    }
    bodies.push(if input.is_empty() { syn::parse2(quote::quote!({}))? } else { input.parse()? });
    Ok(bodies)
}

/// `pattern = future => body`; an `else`, `default` or `complete` branch has only the body.
type SelectBranch = (Option<(syn::Pat, syn::Expr)>, syn::Expr);

fn parse_select_branches(input: ParseStream) -> syn::Result<Vec<SelectBranch>> {
    use syn::ext::IdentExt;
    let mut branches = Vec::new();
    if input.peek2(Token![;]) {
        syn::Ident::parse_any(input)?;
        input.parse::<Token![;]>()?;
    }
    while !input.is_empty() {
        let head = if input.peek2(Token![=>]) {
            syn::Ident::parse_any(input)?;
            None
        } else {
            let pattern = syn::Pat::parse_multi(input)?;
            input.parse::<Token![=]>()?;
            Some((pattern, input.parse()?))
        };
        if input.parse::<Option<Token![,]>>()?.is_some() {
            input.parse::<Token![if]>()?;
            input.parse::<syn::Expr>()?;
        }
        input.parse::<Token![=>]>()?;
        branches.push((head, syn::Expr::parse_with_earlier_boundary_rule(input)?));
        input.parse::<Option<Token![,]>>()?;
    }
    Ok(branches)
}
