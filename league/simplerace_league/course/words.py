"""The translated words by which a gradebook says that a column may take points.

Each list names what is safe to fill, so a language that is missing never costs a mark.
"""

from simplerace_league.people.columns import plain_words

MOODLE_ASSIGNMENT = plain_words(
    "Assignment, Aufgabe, Devoir, Tarea, Tasca, Tarefa, Trabalho, Compito, Opdracht, Zadanie, "
    "Zeregina, Užduotis, Sarcină de lucru, Inlämningsuppgift, Ödev, Задание, Завдання, "
    "Ανάθεση εργασίας, واجب, اسائنمینٹ, 課題, 과제, 作业, 作業"
)
MOODLE_REAL = plain_words(
    "Real, Punkte, Brut, Punteggio, Reëel, Echt, Punkty, Rzeczywista, Erreala, Tikrasis, Reell, "
    "Valós, Gerçek, Значение, Бали, Реална, Πραγματικό, حقيقي, اصلی, 実データ, 실점수, 分数"
)
BLACKBOARD_SCORE = plain_words(
    "Score, Points, Puntuación, Puntaje, Puntos, Pontuação, Punteggio, Punktzahl, Punkte"
)
