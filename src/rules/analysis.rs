//! Runs a program, puts every rule to it, and keeps one finding for each root cause.

use super::draft::{Context, Draft, StepFacts};
use super::registry::{RULES, Rule, Scope};
use super::suspects::Suspects;
use super::{Analysis, Location, Options, Severity, Verdict, catalogue};
use crate::ir::{ModuleId, Program, Site};
use crate::probe::{collision, coupled_groups};
use crate::sim::RunOptions;
use crate::sim::tape::EventKind;
use crate::step::drive::{self, Run};
use crate::step::names::Names;
use crate::step::{self, Role, Step};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashSet;

/// Judges the steps that the `focus` modules take part in. Findings may lie in any module.
pub fn analyze(program: &Program, focus: &[ModuleId], options: &Options) -> Analysis {
    let (mut drafts, obstacles) = survey(program, focus, options, &mut |_| {});
    super::repair::attach(program, focus, options, &mut drafts, &obstacles);
    Analysis { findings: drafts.into_iter().map(|draft| draft.finding).collect(), obstacles }
}

/// The findings with their clues, and what stood in the way of the runs. `watch` sees each run.
pub(super) fn survey(
    program: &Program,
    focus: &[ModuleId],
    options: &Options,
    watch: &mut dyn FnMut(&Context),
) -> (Vec<Draft>, Vec<String>) {
    let mut drafts: IndexMap<(&str, Location), Draft> = IndexMap::new();
    let mut obstacles = IndexSet::new();
    let defaults = RunOptions::default();
    let run_options = RunOptions {
        frame_rate: options.frame_rate.unwrap_or(defaults.frame_rate),
        known: options.known.clone(),
        ..defaults
    };
    let mut suspects = Suspects::read(program, focus);
    if options.confirm {
        drive::explore(program, focus, options.crowd, &run_options, &mut |run| {
            obstacles.extend(obstacles_of(&run));
            suspects.drop_executed(program, &run.tape);
            let names = Names::new(&run.tape);
            let steps = step::find(program, &run.tape, &names);
            let context = Context::new(program, options, &run, &steps);
            watch(&context);
            for draft in judge(&context) {
                let key = (draft.finding.rule, draft.finding.at);
                if drafts.get(&key).is_none_or(|known| known.finding.verdict < draft.finding.verdict) {
                    drafts.insert(key, draft);
                }
            }
            steps.iter().filter_map(collision::length_to_first_wall).reduce(f64::min)
        });
    }
    for draft in suspects.into_drafts(options, obstacles.first()) {
        drafts.entry((draft.finding.rule, draft.finding.at)).or_insert(draft);
    }
    (drafts.into_values().collect(), obstacles.into_iter().collect())
}

fn obstacles_of(run: &Run) -> impl Iterator<Item = String> + '_ {
    let in_loops = run.tape.events.iter().filter(|event| event.in_loop.is_some()).filter_map(|event| {
        match &event.kind {
            EventKind::Gap(what) | EventKind::Escape { callee: what, .. } => Some(what.clone()),
            _ => None,
        }
    });
    let unmodelled = run.tape.nodes.iter().filter(|node| node.op == crate::sim::tape::Op::Opaque).take(200);
    run.halted
        .iter()
        .cloned()
        .chain(in_loops)
        .chain(unmodelled.filter_map(|node| run.tape.notes.get(node.a as usize).cloned()))
}

/// What earlier rules have explained in one run.
#[derive(Default)]
struct Explained {
    statements: FxHashSet<Location>,
    /// The updates of the slots at fault, and of every slot coupled to them.
    updates: FxHashSet<Site>,
    coupled: FxHashSet<Site>,
}

fn judge(context: &Context) -> Vec<Draft> {
    let (mut kept, mut explained) = (Vec::new(), Explained::default());
    for rule in &RULES {
        let mut found = Vec::new();
        match rule.scope {
            Scope::Run(check) => found.extend(check(context).into_iter().map(|draft| (draft, None))),
            Scope::Step(check) => {
                for step in context.steps {
                    found.extend(check(context, step).into_iter().map(|draft| (draft, Some(step))));
                }
            }
        }
        found.retain(|(draft, step)| !explained.covers(rule, draft, *step) && is_worth_saying(rule, draft));
        for (mut draft, step) in found {
            (draft.finding.rule, draft.finding.severity) = (rule.id, severity(rule, &draft));
            if rule.is_cause && draft.finding.verdict != Verdict::Refuted {
                explained.add(context, &draft, step);
            }
            draft.step = step.map(|step| StepFacts::of(context, step));
            kept.push(draft);
        }
    }
    kept
}

/// Only the validations speak on made-up magnitudes.
fn is_worth_saying(rule: &Rule, draft: &Draft) -> bool {
    draft.finding.verdict != Verdict::Unconfirmed || rule.is_validation || draft.is_established
}

pub(super) fn severity(rule: &Rule, draft: &Draft) -> Severity {
    let base = catalogue::find(rule.id).map_or(Severity::Warning, |page| page.level);
    match draft.finding.verdict {
        Verdict::Confirmed if rule.is_error && !draft.is_mild => Severity::Error,
        Verdict::Confirmed => base,
        Verdict::Unconfirmed if draft.is_established && rule.is_validation => base,
        _ => Severity::Info,
    }
}

impl Explained {
    fn covers(&self, rule: &Rule, draft: &Draft, step: Option<&Step>) -> bool {
        let sites = if rule.is_symptom { &self.coupled } else { &self.updates };
        let is_explained =
            |step: &Step| draft.slots.iter().any(|&slot| sites.contains(&update_of(step, slot)));
        draft.finding.verdict != Verdict::Refuted
            && (self.statements.contains(&draft.finding.at) && !draft.slots.is_empty()
                || step.is_some_and(is_explained))
    }

    fn add(&mut self, context: &Context, draft: &Draft, step: Option<&Step>) {
        self.statements.insert(draft.finding.at);
        let Some(step) = step else { return self.add_steps_around(context, draft) };
        if !draft.is_mild {
            self.updates.extend(draft.slots.iter().map(|&slot| update_of(step, slot)));
        }
        let included: Vec<bool> = step.roles.iter().map(|role| !matches!(role, Role::Clock { .. })).collect();
        let groups = coupled_groups(&step.limit.small, &included);
        let touched = groups.iter().filter(|group| draft.slots.iter().any(|slot| group.contains(slot)));
        self.coupled.extend(touched.flatten().map(|&slot| update_of(step, slot)));
    }

    /// A finding on a whole run explains the steps whose loop holds it.
    fn add_steps_around(&mut self, context: &Context, draft: &Draft) {
        let at = draft.finding.at;
        let holds = |step: &&Step| {
            step.run.site.module() == at.module && context.program.span(step.run.site).contains(at.span)
        };
        for step in context.steps.iter().filter(holds) {
            self.coupled.extend(step.slots().map(|slot| update_of(step, slot)));
        }
    }
}

fn update_of(step: &Step, slot: usize) -> Site {
    step.site(step.output(slot))
}
