//! Minimizes a program while preserving its mismatch.

use crate::generate::{ACTIONS, MAP};
use crate::oracle::Mismatch;
use crate::pipeline::{
    Block, Condition, Loop, LoopKind, PeriodSyntax, Pipeline, Stmt, Transformation, TripCount,
};
use crate::trial::run_trials;

pub struct Failure {
    pub seed: u64,
    pub pipeline: Pipeline,
    pub text: String,
}

/// Simplifies each of `failures` while it reproduces `mismatch`. They are batched to share rustc
/// invocations.
pub fn shrink_all(failures: &mut [Failure], mismatch: Mismatch) {
    let mut pending: Vec<_> = (0..failures.len()).collect();
    while !pending.is_empty() {
        let candidates = |&index: &usize| {
            simplify_pipeline(&failures[index].pipeline).into_iter().map(move |it| (index, it))
        };
        let (failure_indices, candidates): (Vec<_>, Vec<_>) =
            pending.iter().flat_map(candidates).unzip();
        let trials = run_trials(&candidates, Some(mismatch));
        pending.clear();
        for ((failure_index, candidate), trial) in
            failure_indices.into_iter().zip(&candidates).zip(trials)
        {
            let reproduced = trial.mismatches.into_iter().find(|(it, _)| *it == mismatch);
            if let Some((_, text)) = reproduced.filter(|_| !pending.contains(&failure_index)) {
                (failures[failure_index].pipeline, failures[failure_index].text) =
                    (candidate.clone(), text);
                pending.push(failure_index);
            }
        }
    }
}

/// Returns the pipelines that are one simplification away, largest reduction first.
fn simplify_pipeline(pipeline: &Pipeline) -> Vec<Pipeline> {
    let blocks = simplify_block(&pipeline.body).into_iter();
    let mut candidates: Vec<_> = blocks.map(|body| Pipeline { body, ..*pipeline }).collect();
    candidates
        .extend(pipeline.in_fields.then(|| Pipeline { in_fields: false, ..pipeline.clone() }));
    candidates.retain(|pipeline| !pipeline.loops().is_empty());
    candidates
}

fn simplify_block(block: &Block) -> Vec<Block> {
    let replace = |index: usize, replacement: &[Stmt]| {
        [&block[..index], replacement, &block[index + 1..]].concat()
    };
    let removals = (0..block.len()).filter(|_| block.len() > 1).map(|index| replace(index, &[]));
    let edits = block.iter().enumerate().flat_map(|(index, stmt)| {
        list_replacements(stmt).into_iter().map(move |replacement| replace(index, &replacement))
    });
    removals.chain(edits).collect()
}

fn list_replacements(stmt: &Stmt) -> Vec<Block> {
    let mut candidates: Vec<Block> = match stmt {
        // Only an inner loop can be hoisted: a condition depends on the index of its loop.
        Stmt::Loop(_, body) => body
            .iter()
            .filter(|it| matches!(it, Stmt::Loop(..)))
            .map(|it| vec![it.clone()])
            .collect(),
        Stmt::If(..) | Stmt::Helper(..) => {
            stmt.blocks().into_iter().filter(|block| !block.is_empty()).cloned().collect()
        }
        _ => Vec::new(),
    };
    for (block_index, block) in stmt.blocks().into_iter().enumerate() {
        for simplified in simplify_block(block) {
            let mut stmt = stmt.clone();
            *stmt.blocks_mut()[block_index] = simplified;
            candidates.push(vec![stmt]);
        }
    }
    candidates.extend(simplify_statement(stmt).into_iter().map(|stmt| vec![stmt]));
    candidates
}

fn simplify_statement(stmt: &Stmt) -> Vec<Stmt> {
    match stmt {
        &Stmt::Assign(value, from, ref transformations) => {
            let shorter = (0..transformations.len())
                .map(|index| [&transformations[..index], &transformations[index + 1..]].concat());
            let is_unary = transformations
                .iter()
                .all(|transformation| matches!(transformation, Transformation::Unary(_)));
            let candidates = shorter.chain((!is_unary).then(|| vec![MAP]));
            candidates.map(|transformations| Stmt::Assign(value, from, transformations)).collect()
        }
        Stmt::Call(value, call) if ACTIONS[1..].contains(call) => {
            vec![Stmt::Call(*value, ACTIONS[0])]
        }
        Stmt::If(condition, then_block, else_block) => {
            let conditions = match condition {
                Condition::And(a, b) | Condition::Or(a, b) => vec![*a.clone(), *b.clone()],
                Condition::Guard(inner) => vec![*inner.clone()],
                &Condition::Periodic(k, syntax) if syntax != PeriodSyntax::Modulo => {
                    vec![Condition::Periodic(k, PeriodSyntax::Modulo)]
                }
                _ => Vec::new(),
            };
            let with_condition =
                |condition| Stmt::If(condition, then_block.clone(), else_block.clone());
            let has_removable_else =
                !else_block.is_empty() && !matches!(condition, Condition::Variant);
            let without_else = has_removable_else
                .then(|| Stmt::If(condition.clone(), then_block.clone(), Vec::new()));
            conditions.into_iter().map(with_condition).chain(without_else).collect()
        }
        &Stmt::Loop(header, ref body) => {
            let headers = [
                Loop { kind: LoopKind::For, ..header },
                Loop { trip_count: TripCount::RunTime, ..header },
                Loop { exit: None, ..header },
            ];
            headers
                .into_iter()
                .filter(|it| *it != header)
                .map(|it| Stmt::Loop(it, body.clone()))
                .collect()
        }
        _ => Vec::new(),
    }
}
