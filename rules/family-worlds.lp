% Every complete family that agrees with the observed facts. A verdict is what holds in all of them.
% These axioms fit the synthetic families, where every relative is in the data. For a real genealogy use family.lp.

#include "family.lp".

% The 17 relations hold exactly where the definitions derive them from the guessed tree.
closed_relation(father; mother; son; daughter; husband; wife; brother; sister; cousin).
closed_relation(grandfather; grandmother; grandson; granddaughter; uncle; aunt; nephew; niece).

% Nobody has a relative in another family.
independent_groups.

% Guess each person's sex and parents.
1 { male(X); female(X) } 1 :- entity(X).
{ father(F,C) : entity(F), F != C, not -father(F,C) } 1 :- entity(C).
{ mother(M,C) : entity(M), M != C, not -mother(M,C) } 1 :- entity(C).

% A person has both parents or none, and at most one partner.
:- father(_,C), not mother(_,C).
:- mother(_,C), not father(_,C).
:- entity(X), 2 { partner_of(X,Y) }.

% Nobody is their own ancestor: every line of descent starts with people who have no parents.
rooted(C) :- entity(C), not father(_,C).
rooted(C) :- rooted_father(C), rooted_mother(C).
rooted_father(C) :- father(F,C), rooted(F).
rooted_mother(C) :- mother(M,C), rooted(M).
:- entity(C), not rooted(C).
