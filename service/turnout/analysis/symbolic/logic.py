"""Formulas and the solver. A formula whose truth is already plain stays a Python boolean."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import count
from typing import Any

import z3

Formula = Any  # a bool or a z3.BoolRef
Term = Any  # a z3.ExprRef

# The solver's own count of its steps, for one question. Unlike a timeout, it ends the same way on
# a busy machine as on an idle one.
EFFORT = 50_000_000


CODE_BITS = 24  # enough to number every string of two rule files


class GaveUp(Exception):
    """The solver spent its effort without an answer."""


def all_of(*parts: Formula) -> Formula:
    return _connect(parts, z3.Z3_mk_and, settled_by=False)


def any_of(*parts: Formula) -> Formula:
    return _connect(parts, z3.Z3_mk_or, settled_by=True)


def not_(part: Formula) -> Formula:
    if type(part) is bool:
        return not part
    return z3.BoolRef(z3.Z3_mk_not(part.ctx_ref(), part.ast), part.ctx)


def implies(premise: Formula, conclusion: Formula) -> Formula:
    return any_of(not_(premise), conclusion)


def but_not(kept: Formula, dropped: Formula) -> Formula:
    return False if key_of(kept) == key_of(dropped) else all_of(kept, not_(dropped))


def either(test: Formula, then: Term, otherwise: Term) -> Term:
    if type(test) is bool:
        return then if test else otherwise
    return z3.If(test, then, otherwise, test.ctx)


def key_of(formula: Formula) -> int:
    """The same for formulas that were built in the same way, as long as one of them is alive."""
    return -1 - formula if type(formula) is bool else int(formula.ast.value)


def _connect(parts: Sequence[Formula], make: Any, *, settled_by: bool) -> Formula:
    # z3.And and z3.Or spend ten times as long on checking their arguments.
    terms = {}
    for part in parts:
        if part is settled_by:
            return settled_by
        if type(part) is not bool:
            terms[part.ast.value] = part
    if len(terms) < 2:
        return next(iter(terms.values()), not settled_by)
    kept = list(terms.values())
    array = (z3.Ast * len(kept))(*(term.ast for term in kept))
    return z3.BoolRef(make(kept[0].ctx_ref(), len(kept), array), kept[0].ctx)


class Model:
    """One way to make some formulas true."""

    def __init__(self, model: z3.ModelRef) -> None:
        self._model, self._context = model, model.ctx.ref()
        self._value = (z3.Ast * 1)()

    def holds(self, formula: Formula) -> bool:
        if type(formula) is bool:
            return formula
        return bool(z3.Z3_get_bool_value(self._context, self._of(formula)) == z3.Z3_L_TRUE)

    def number(self, term: Term) -> Fraction:
        return Fraction(z3.Z3_get_numeral_string(self._context, self._of(term)))

    def whole(self, term: Term) -> int:
        return int(z3.Z3_get_numeral_string(self._context, self._of(term)))

    def _of(self, term: Term) -> Any:
        """Valid until the next call to Z3."""
        z3.Z3_model_eval(self._context, self._model.model, term.ast, True, self._value)
        return self._value[0]


class Context(z3.Context):  # type: ignore[misc]
    """One for each analysis: threads cannot share it, and it is too large to have one a node."""

    def __init__(self) -> None:
        super().__init__()
        # Python's collector may free its terms from any thread.
        z3.Z3_enable_concurrent_dec_ref(self.ref())


class Logic:
    def __init__(self, context: Context) -> None:
        self.context = context
        self._solver, self._scratch = z3.SimpleSolver(self.context), z3.SimpleSolver(self.context)
        for solver in (self._solver, self._scratch):
            solver.set(rlimit=EFFORT, ctrl_c=False)
        # Assign every variable, and try false first: in most states, most rules do not hold.
        self._solver.set(relevancy=0, phase_selection=0)
        self._serials = count()
        self._names: dict[int, tuple[Formula, Formula]] = {}
        self._wishes: dict[int, tuple[int, Formula]] = {}

    def variable(self, sort: z3.SortRef) -> Term:
        return z3.Const(next(self._serials), sort)

    def boolean(self) -> Formula:
        return z3.Bool(next(self._serials), self.context)

    def integer(self) -> Term:
        return z3.Int(next(self._serials), self.context)

    def code(self) -> Term:
        """A variable that is only ever compared for equality. Bits are quicker than arithmetic."""
        return self.variable(z3.BitVecSort(CODE_BITS, self.context))

    def real(self) -> Term:
        return z3.Real(next(self._serials), self.context)

    def constant(self, number: float | Fraction) -> Term:
        """Exactly this number. For a float, that is the binary value that it really has."""
        return z3.RealVal(str(Fraction(number)), self.context)

    def require(self, formula: Formula) -> None:
        """State what is true of every request."""
        if formula is not True:
            z3.Z3_solver_assert(self.context.ref(), self._solver.solver, self._term(formula).ast)

    def named(self, formula: Formula) -> Formula:
        """A variable that stands for the formula. Z3 would copy an unnamed chain into each link."""
        if type(formula) is bool:
            return formula
        if key_of(formula) not in self._names:
            name = self.boolean()
            self.require(name == formula)
            self._names[key_of(formula)] = formula, name
            self._names[key_of(name)] = name, name
        return self._names[key_of(formula)][1]

    def prefixes(self, parts: Iterable[Formula]) -> list[Formula]:
        """For each position, and last for the end: whether all the parts before it are true."""
        chain = [True]
        for part in parts:
            chain.append(self.named(all_of(chain[-1], part)))
        return chain

    def wish(self, formula: Formula, weight: int) -> None:
        """State what makes a model easier to turn into a request. No proof rests on a wish."""
        if type(formula) is not bool:
            name = self.named(formula)
            self._wishes[key_of(name)] = weight, name

    def solve(self, goals: Iterable[Formula], *, wishful: bool = False) -> Model | None:
        """A model of the goals, or None if they are impossible."""
        assumed = [self._term(self.named(goal)) for goal in goals]
        wishes = dict(self._wishes) if wishful else {}
        while not self._check([*assumed, *(name for _, name in wishes.values())]):
            blamed = [key for key in self._core() if key in wishes]
            if not blamed or (len(wishes) == len(self._wishes) and not self._check(assumed)):
                return None
            del wishes[min(blamed, key=lambda key: wishes[key][0])]
        return Model(self._solver.model())

    def is_absurd(self, formula: Formula) -> bool:
        """Whether the formula is impossible by itself. Far quicker than `solve`, and weaker."""
        self._scratch.push()
        self._scratch.add(self._term(formula))
        answer = self._scratch.check()
        self._scratch.pop()
        return bool(answer == z3.unsat)

    def enough_to_forbid(self, goal: Formula, parts: Sequence[Formula]) -> list[int]:
        """The positions of some parts that make the goal impossible, with none to spare."""
        goal, names = self._term(self.named(goal)), [self._term(self.named(p)) for p in parts]
        kept = list(range(len(names)))
        with suppress(GaveUp):
            if not self._check([goal, *names]):
                core = set(self._core())
                kept = [index for index in kept if key_of(names[index]) in core]
                for spare in reversed(kept.copy()):
                    others = [index for index in kept if index != spare]
                    kept = kept if self._check([goal, *(names[n] for n in others)]) else others
        return kept

    def _check(self, assumed: list[Term]) -> bool:
        array = (z3.Ast * len(assumed))(*(term.ast for term in assumed))
        context, solver = self.context.ref(), self._solver.solver
        answer = z3.Z3_solver_check_assumptions(context, solver, len(assumed), array)
        if answer == z3.Z3_L_UNDEF:
            raise GaveUp
        return bool(answer == z3.Z3_L_TRUE)

    def _core(self) -> list[int]:
        return [key_of(name) for name in self._solver.unsat_core()]

    def _term(self, formula: Formula) -> Term:
        return z3.BoolVal(formula, self.context) if type(formula) is bool else formula
