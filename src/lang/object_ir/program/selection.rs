//! Selects the files whose functions are analyzed.

use memchr::memmem::Finder;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::modules::{get_last_segment, get_module_path};
use super::{Cache, Program, Symbol, Unit};
use crate::lang::object_ir::NameLookup;
use crate::lang::object_ir::ir::{Definition, FunctionIndex};
use crate::source::Name;
use crate::symbols::{FunctionId, Type, UnitId};

fn is_separator(character: char) -> bool {
    !character.is_alphanumeric() && character != '_'
}

impl Program<'_> {
    /// Selects the files that mention an engine, those that import one of them, and those that
    /// they may pass lineage to.
    pub(super) fn select_active_units(&mut self) {
        let hints = self.engines.list_hints().iter();
        let hints: Vec<_> = hints.map(|(hint, id)| (Finder::new(hint.as_bytes()), *id)).collect();
        let find_engines = |unit: &Unit| {
            let mut engines = Vec::new();
            for (hint, engine) in &hints {
                if !engines.contains(engine) && hint.find(unit.source.text.as_bytes()).is_some() {
                    engines.push(*engine);
                }
            }
            engines
        };
        let mentioned: Vec<_> = self.units.par_iter().map(find_engines).collect();
        let mut is_active: Vec<_> = mentioned.iter().map(|engines| !engines.is_empty()).collect();
        let mut pending: Vec<_> = self.iter_units().filter(|it| is_active[it.index()]).collect();
        let mut is_visited = is_active.clone();
        self.used_engines = mentioned.concat();
        self.used_engines.sort_unstable();
        self.used_engines.dedup();
        match self.dialect.name_lookup {
            _ if self.used_engines.is_empty() => {}
            NameLookup::Modules => self.add_importers(&mut is_active),
            NameLookup::Packages(_) => self.add_package_users(&mut is_active),
        }
        while !pending.is_empty() {
            pending =
                pending.par_iter().flat_map_iter(|&unit| self.list_generic_callees(unit)).collect();
            pending.retain(|unit| !std::mem::replace(&mut is_visited[unit.index()], true));
            pending.iter().for_each(|unit| is_active[unit.index()] = true);
        }
        let active = is_active.iter().enumerate().filter(|(_, is_active)| **is_active);
        self.active_units = active.map(|(index, _)| UnitId::new(index)).collect();
    }

    /// Also sets `is_active` for each file that has a variable or a fold, and mentions a type alias
    /// or a class of an active file through which it can receive lineage.
    fn add_package_users(&self, is_active: &mut [bool]) {
        let provides_lineage = |unit: UnitId, name: &str| {
            let (module, is_lineage) = (self.get_module(unit), |ty: &Type| self.is_lineage(ty));
            let returns_lineage = |id: &FunctionIndex| {
                module[*id]
                    .result
                    .as_ref()
                    .is_some_and(|it| is_lineage(&self.resolve_type(unit, it)))
            };
            let is_alias = |it: &Definition| matches!(it, Definition::TypeAlias(ty) if is_lineage(&self.resolve_type(unit, ty)));
            let mut classes = module.classes.iter().filter(|class| class.name == name);
            let locals = module.classes.iter().filter_map(|class| {
                Some(&module[class.body].locals[*class.members.get(name)? as usize])
            });
            classes.any(|class| class.functions.iter().any(returns_lineage))
                || locals.flat_map(|local| &local.definitions).any(is_alias)
        };
        let providers = Cache::default();
        let is_provider = |name: &str| {
            let mut units = self.list_units_named(name).iter().filter(|it| is_active[it.index()]);
            units.any(|&unit| {
                providers.get_or_compute((unit, Name::new(name)), || provides_lineage(unit, name))
            })
        };
        let is_user = |(unit, is_active): (&Unit, &bool)| {
            let mut words = unit.source.text.split(is_separator);
            let may_repeat = |word: &str| word == "var" || word.starts_with("fold");
            *is_active || (words.clone().any(may_repeat) && words.any(is_provider))
        };
        let users: Vec<_> = self.units.par_iter().zip(&*is_active).map(is_user).collect();
        is_active.copy_from_slice(&users);
    }

    /// Also sets `is_active` for each module whose import statements name an active one.
    fn add_importers(&self, is_active: &mut [bool]) {
        let mut importers: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
        for (index, unit) in self.units.iter().enumerate().filter(|(it, _)| !is_active[*it]) {
            let text = &unit.source.text;
            for offset in memchr::memmem::find_iter(text.as_bytes(), "import ") {
                let start = text[..offset].rfind('\n').map_or(0, |newline| newline + 1);
                let names = text[start..].lines().take(1).flat_map(|it| it.split(is_separator));
                names.for_each(|name| importers.entry(name).or_default().push(index));
            }
        }
        let mut pending: Vec<_> = (0..is_active.len()).filter(|&it| is_active[it]).collect();
        while let Some(index) = pending.pop() {
            let name = get_last_segment(&get_module_path(&self.units[index].source.path));
            let added = importers.remove(name.as_str()).into_iter().flatten();
            pending.extend(added.filter(|&it| !std::mem::replace(&mut is_active[it], true)));
        }
    }

    /// The other units that define a callee or a base class of `unit` which accepts any type.
    fn list_generic_callees(&self, unit: UnitId) -> Vec<UnitId> {
        let module = self.get_module(unit);
        let is_generic = |id: FunctionId| {
            let function = self.get_function(id);
            function.parameters.iter().skip(usize::from(function.has_receiver())).any(|parameter| {
                let annotation = function.locals[parameter.slot as usize].ty.as_ref();
                annotation.is_none_or(|ty| self.resolve_type(id.unit, ty) == Type::Generic)
            })
        };
        let accepts_any_type = |symbol: &Symbol| match *symbol {
            Symbol::Function(id) => id.unit != unit && is_generic(id),
            Symbol::Class(id) => {
                id.unit != unit
                    && self.get_class(id).functions.iter().any(|it| is_generic(it.in_unit(id.unit)))
            }
            _ => false,
        };
        let callees = module.functions.iter().flat_map(|function| &function.summary.callees);
        let callees = callees.filter_map(|&callee| self.resolve(unit, callee).cloned());
        let bases = module.classes.iter().flat_map(|class| &class.bases);
        let symbols = callees.chain(bases.filter_map(|base| self.resolve_type_name(unit, base)));
        symbols.filter(accepts_any_type).filter_map(|symbol| symbol.get_unit()).collect()
    }
}
