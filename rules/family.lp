% Kinship. r(X,Y) reads "X is the r of Y".
% These rules are sound on an incomplete genealogy: they conclude nothing from a missing fact.

% Ties that do not depend on sex. `deduce` writes them only if the data has them too.
auxiliary_relation(parent_of; partner_of; sibling_of; grandparent_of; parent_sibling_of).

% A couple shares a child, and siblings share a parent. Uncles and aunts are by blood.
partner_of(X,Y)        :- parent_of(X,C), parent_of(Y,C), X != Y.
sibling_of(X,Y)        :- parent_of(P,X), parent_of(P,Y), X != Y.
grandparent_of(X,Y)    :- parent_of(X,P), parent_of(P,Y).
parent_sibling_of(X,Y) :- sibling_of(X,P), parent_of(P,Y).
cousin(X,Y)            :- parent_of(P,X), parent_sibling_of(P,Y), X != Y.

% Each tie has one name for a man and one for a woman.
father(X,Y)        :- parent_of(X,Y), male(X).
mother(X,Y)        :- parent_of(X,Y), female(X).
son(X,Y)           :- parent_of(Y,X), male(X).
daughter(X,Y)      :- parent_of(Y,X), female(X).
husband(X,Y)       :- partner_of(X,Y), male(X), female(Y).
wife(X,Y)          :- partner_of(X,Y), female(X), male(Y).
brother(X,Y)       :- sibling_of(X,Y), male(X).
sister(X,Y)        :- sibling_of(X,Y), female(X).
grandfather(X,Y)   :- grandparent_of(X,Y), male(X).
grandmother(X,Y)   :- grandparent_of(X,Y), female(X).
grandson(X,Y)      :- grandparent_of(Y,X), male(X).
granddaughter(X,Y) :- grandparent_of(Y,X), female(X).
uncle(X,Y)         :- parent_sibling_of(X,Y), male(X).
aunt(X,Y)          :- parent_sibling_of(X,Y), female(X).
nephew(X,Y)        :- parent_sibling_of(Y,X), male(X).
niece(X,Y)         :- parent_sibling_of(Y,X), female(X).

% A name tells the sex of its subject.
masculine(father; son; husband; brother; grandfather; grandson; uncle; nephew).
feminine(mother; daughter; wife; sister; grandmother; granddaughter; aunt; niece).
male(X)   :- masculine(R), fact(X,R,Y).
female(X) :- feminine(R), fact(X,R,Y).

% A name also tells the tie behind it.
parent_of(X,Y)         :- father(X,Y).
parent_of(X,Y)         :- mother(X,Y).
parent_of(Y,X)         :- son(X,Y).
parent_of(Y,X)         :- daughter(X,Y).
husband(Y,X)           :- wife(X,Y).
wife(Y,X)              :- husband(X,Y).
sibling_of(Y,X)        :- brother(X,Y).
sibling_of(Y,X)        :- sister(X,Y).
grandparent_of(X,Y)    :- grandfather(X,Y).
grandparent_of(X,Y)    :- grandmother(X,Y).
grandparent_of(Y,X)    :- grandson(X,Y).
grandparent_of(Y,X)    :- granddaughter(X,Y).
parent_sibling_of(X,Y) :- uncle(X,Y).
parent_sibling_of(X,Y) :- aunt(X,Y).
parent_sibling_of(Y,X) :- nephew(X,Y).
parent_sibling_of(Y,X) :- niece(X,Y).
sibling_of(Y,X)        :- sibling_of(X,Y).
cousin(Y,X)            :- cousin(X,Y).

% A name for the other sex is false, and so is a second father or mother.
-fact(X,R,Y) :- masculine(R), female(X), entity(Y).
-fact(X,R,Y) :- feminine(R), male(X), entity(Y).
-father(X,C) :- father(F,C), entity(X), X != F.
-mother(X,C) :- mother(M,C), entity(X), X != M.
