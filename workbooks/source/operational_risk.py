"""The operational-risk template."""

import numpy as np

from workbooks.source.parts import ILLUSTRATIVE, chart, inputs
from xlbn import Network, Node
from xlbn.model.cells import column_letters
from xlbn.model.kinds.noisy_max import NoisyMaxNode
from xlbn.reports.diagram import prior_png
from xlbn.workbook.model_book import Contents, ModelBook
from xlbn.workbook.saved_arrays import growing_list
from xlbn.workbook.state_list import StateList, no_room, notice
from xlbn.workbook.writer import Writer, cell_name

_CONTROL = ("weak", "strong")
_NETWORK = Network(
    [
        Node("Turnover", ("high", "normal"), (), np.array([0.25, 0.75]), "Staff turnover"),
        Node("Threat", ("raised", "normal"), (), np.array([0.15, 0.85]), "Level of cyber threat"),
        Node(
            "Reconciliation",
            _CONTROL,
            ("Turnover",),
            np.array([[0.44, 0.56], [0.12, 0.88]]),
            "Control: checks on payments",
        ),
        Node(
            "Access",
            _CONTROL,
            ("Turnover",),
            np.array([[0.3, 0.7], [0.1, 0.9]]),
            "Control: access to systems",
        ),
        Node(
            "Change",
            _CONTROL,
            ("Turnover",),
            np.array([[0.5, 0.5], [0.2, 0.8]]),
            "Control: testing of releases",
        ),
        NoisyMaxNode(
            "Outage",
            ("yes", "no"),
            ("Threat", "Access", "Change"),
            np.array(
                [[0.02, 0.98], [0.1, 0.9], [0, 1], [0.08, 0.92], [0, 1], [0.25, 0.75], [0, 1]]
            ),
            "last",
            "A major outage in the year",
        ),
        Node(
            "Payment loss",
            ("0", "1", "10", "50"),
            ("Reconciliation",),
            np.array([[0.85, 0.1, 0.04, 0.01], [0.975, 0.0225, 0.0025, 0]]),
            "Millions in the year",
        ),
        Node(
            "Cyber loss",
            ("0", "2", "15", "40"),
            ("Threat", "Access"),
            np.array(
                [
                    [[0.6, 0.25, 0.11, 0.04], [0.88, 0.09, 0.025, 0.005]],
                    [[0.9, 0.07, 0.025, 0.005], [0.98, 0.017, 0.0025, 0.0005]],
                ]
            ),
            "Millions in the year",
        ),
        Node(
            "Outage loss",
            ("0", "0.5", "4", "20"),
            ("Outage",),
            np.array([[0, 0.6, 0.35, 0.05], [1, 0, 0, 0]]),
            "Millions in the year",
        ),
    ]
)
_LOSSES = ("Payment loss", "Cyber loss", "Outage loss")
_COSTS = {"Reconciliation": 0.3, "Access": 0.4, "Change": 0.35}
_OFFERED = ("Turnover", "Threat", *_COSTS)
_ROOM_FOR_TOTALS, _ROOM_FOR_TURNOVER = 500, 6
_LEVELS = (0.9, 0.95, 0.975, 0.99, 0.995, 0.999)
_ABOUT = [
    "Staff turnover weakens three controls at once, so the losses behind them move "
    "together. Each loss node's states are amounts, in millions for one year.",
    "Capital gives the mean, VaR and TVaR of each loss and of their total. Controls "
    "forces each control to be strong, with do(strong), and sets the saving against its cost.",
    "Mending a control does not undo what its finding said of Turnover, so Controls "
    "keeps that as a likelihood. If you give a control other parents, change its "
    "Evidence cell to match.",
    "Outage is a noisy-OR table: each row gives the chance that one cause alone brings an outage.",
    ILLUSTRATIVE,
]


def write(writer: Writer) -> None:
    contents = Contents(
        "Operational risk", _ABOUT, dict.fromkeys(_OFFERED, ""), ("Payment loss", ">=10")
    )
    book = ModelBook(writer, _NETWORK.graph, contents)
    _capital_page(writer, book.states)
    _controls_page(writer, book.states)
    page = writer.page(
        "Distribution",
        "Distribution of the total loss",
        "Under the findings on Query.",
        [14, 16, 70],
    )
    page.headings(4, 2, [], ["Total, millions", "Probability"])
    page.sheet.set_column(1, 1, 16, writer.style("decimal"))
    page.sheet.set_column(2, 2, 16, writer.style("digits"))
    listed = "BN_DISTRIBUTION(Model,Losses,Findings)"
    area = page.area(5, 2, 4 + _ROOM_FOR_TOTALS, 3)
    padded = f"BN_PAD({listed},{_ROOM_FOR_TOTALS})"
    arrays = growing_list(page, area, padded, ["decimal", "digits"], 6, last_printed=64)
    page.sheet.set_portrait()
    page.sheet.fit_to_pages(1, 0)
    notice(page, 3, f'IF(COUNT($C:$C)<ROWS({listed}),"{no_room(*arrays)}",Capital!$B$3)')
    book.finish(prior_png(book.graph))


def _measures(amounts: str, evidence: str) -> tuple[str, ...]:
    tail = f"Model,{amounts},Level,{evidence}"
    return f"BN_EXPECT(Model,{amounts},{evidence})", f"BN_VAR({tail})", f"BN_TVAR({tail})"


def _capital_page(writer: Writer, states: StateList) -> None:
    remark = f"Millions, under the findings on Query. {ILLUSTRATIVE}"
    page = writer.page("Capital", "Capital", remark, [30, 12, 12, 12, 3, 74])
    unused = "has amounts for states, and is not in the total; insert a row for it on Capital."
    notice(page, 3, states.left_out(f"ISNUMBER({states.states})", "Losses", unused))
    inputs(page, 4, [("Level", "Level", 0.995, "percent")])
    page.headings(6, 2, ["Loss"], ["Mean", "VaR", "TVaR"])
    for row, name in enumerate((*_LOSSES, "Total"), 7):
        is_total = name == "Total"
        page.put(row, 2, name, "headline" if is_total else "input")
        for column, text in enumerate(
            _measures("Losses" if is_total else f"$B{row}", "Findings"), 3
        ):
            page.formula(row, column, text, "headline money" if is_total else "result money")
    writer.name("Losses", page.area(7, 2, 9))
    for column, name in enumerate(("TotalMean", "TotalVaR", "TotalTVaR"), 3):
        writer.name(name, page.area(10, column))
    page.line(11, 2, ["Sum of the parts less the total", None], "label grey")
    for column, letter in ((4, "D"), (5, "E")):
        page.formula(11, column, f"SUM({letter}7:{letter}9)-{letter}10", "label grey money")
    page.headings(13, 2, ["The total, at other levels"], ["", "VaR", "TVaR"])
    for row, level in enumerate(_LEVELS, 14):
        page.put(row, 2, level, "input percent left")
        page.put(row, 3, None, "result")
        for column, function in ((4, "BN_VAR"), (5, "BN_TVAR")):
            page.formula(row, column, f"{function}(Model,Losses,$B{row},Findings)", "result money")
    series = {"VaR": page.area(14, 4, 19), "TVaR": page.area(14, 5, 19)}
    chart(
        page,
        (4, 7),
        "column",
        ("The tail of the total loss", "Level", "Millions"),
        page.area(14, 2, 19),
        series,
        across_format="0.0%",
    )


def _controls_page(writer: Writer, states: StateList) -> None:
    remark = f"Millions a year, with each control in turn forced to be strong. {ILLUSTRATIVE}"
    page = writer.page(
        "Controls", "What is it worth to mend a control?", remark, [22, *[12] * 7, 76]
    )
    unused = "has the state strong, and no row here; insert a copy of a row between the others."
    missing = states.left_out(f'{states.states}="strong"', "$B$8:$B$10", unused)
    notice(page, 3, f'IF(Capital!$B$3="",{missing},Capital!$B$3)')
    # Working, to the right: each control's finding, and its likelihood for each state of Turnover.
    page.put(6, 11, "Finding", "grey")
    count = f'COUNTIF({states.nodes},"Turnover")'
    columns = range(12, 12 + _ROOM_FOR_TURNOVER)
    for at, column in enumerate(columns):
        state = f'INDEX({states.states},MATCH("Turnover",{states.nodes},0)+{at})'
        page.formula(6, column, f'IF({at}<{count},{state},"")', "grey left")
    page.sheet.print_area(0, 0, 30, 9)
    inputs(page, 4, [("Cost of capital", "CostOfCapital", 0.06, "percent")])
    page.headings(
        6, 2, ["Control"], ["Cost", "Mean", "VaR", "TVaR", "Saving", "Net value", "Mend?"]
    )
    page.put(6, 10, "Evidence", "heading indent")
    page.line(7, 2, ["As it is", None, *[None] * 7], "label")
    for column, name in enumerate(("TotalMean", "TotalVaR", "TotalTVaR"), 4):
        page.formula(7, column, name, "result money")
    for row, (control, cost) in enumerate(_COSTS.items(), 8):
        page.put(row, 2, control, "label bold")
        page.put(row, 3, cost, "input money")
        nodes, findings = (f"Query!${c}$4:${c}${3 + len(_OFFERED)}" for c in "BC")
        is_other = f'({findings}<>"")*({nodes}<>B{row})'
        others = f'_xlfn.TEXTJOIN("",TRUE,IF({is_other},"; "&{nodes}&"="&{findings},""))'
        found = f"$K{row}"
        page.formula(row, 11, f'IFERROR(VLOOKUP(B{row},Findings,2,FALSE)&"","")', "grey")
        is_known = 'AND(Query!$C$4<>"",Query!$C$4<>"?",ISERROR(FIND("|",Query!$C$4)))'
        is_moot = f'OR({found}="",{found}="?",LEFT({found},3)="do(",{is_known})'
        for column in columns:
            state = f"{column_letters(column)}$6"
            chance = f'{state}&":"&BN_QUERY(Model,$B{row},{found},"Turnover="&{state})'
            page.formula(row, column, f'IF(OR({state}="",{is_moot}),"",{chance})', "grey")
        cells = f"L{row}:{cell_name(row, columns[-1])}"
        likelihoods = f'IF({count}>COLUMNS({cells}),NA(),_xlfn.TEXTJOIN("|",TRUE,{cells}))'
        implied = f'IF({is_moot},"","; Turnover="&{likelihoods})'
        evidence = f'B{row}&"=do(strong)"&{others}&{implied}'
        page.spill(page.area(row, 10), evidence, ["label grey indent"])
        for column, text in enumerate(_measures("Losses", f"$J{row}"), 4):
            page.formula(row, column, text, "result money")
        saving = f"$D$7-D{row}+CostOfCapital*(($F$7-$D$7)-(F{row}-D{row}))"
        page.formula(row, 7, saving, "result money")
        page.formula(row, 8, f"G{row}-C{row}", "headline money")
        page.formula(row, 9, f'IF(H{row}>0,"Yes","No")', "result bold right")
    page.put(
        11,
        2,
        "The saving is the fall in the mean loss, and the cost of the capital released. "
        "Capital is TVaR less the mean.",
        "remark",
    )
    series = {"Saving": page.area(8, 7, 10), "Cost": page.area(8, 3, 10)}
    chart(
        page,
        (13, 2),
        "column",
        ("Saving against cost", "Control", "Millions a year"),
        page.area(8, 2, 10),
        series,
        "0.0",
    )
    page.sheet.set_column(9, 9, 44)
