% Properties of relations. Declare each in one line of your own rule file, such as symmetric("_similar_to").
% Each property has the rules for the true facts and for the false facts that follow from it.

% reflexive(R): everything bears R to itself. irreflexive(R): nothing does.
fact(X,R,X)  :- reflexive(R), entity(X).
-fact(X,R,X) :- irreflexive(R), entity(X).

% symmetric(R): R holds in both directions or in neither.
fact(Y,R,X)  :- symmetric(R), fact(X,R,Y).
-fact(Y,R,X) :- symmetric(R), -fact(X,R,Y).

% asymmetric(R): R never holds in both directions, so it never holds between a thing and itself.
-fact(Y,R,X) :- asymmetric(R), fact(X,R,Y).
-fact(X,R,X) :- asymmetric(R), entity(X).

% antisymmetric(R): between two different things, R holds in at most one direction.
-fact(Y,R,X) :- antisymmetric(R), fact(X,R,Y), X != Y.

% total(R): between two different things, R holds in at least one direction.
fact(Y,R,X)  :- total(R), -fact(X,R,Y), X != Y.

% transitive(R): two steps of R make a step of R.
fact(X,R,Z)  :- transitive(R), fact(X,R,Y), fact(Y,R,Z).
-fact(Y,R,Z) :- transitive(R), fact(X,R,Y), -fact(X,R,Z).
-fact(X,R,Y) :- transitive(R), fact(Y,R,Z), -fact(X,R,Z).

% functional(R): a subject has at most one object. inverse_functional(R): an object has at most one subject.
-fact(X,R,Z) :- functional(R), fact(X,R,Y), entity(Z), Y != Z.
-fact(Z,R,Y) :- inverse_functional(R), fact(X,R,Y), entity(Z), X != Z.

% inverse(R,S): S is R read backwards.
fact(Y,S,X)  :- inverse(R,S), fact(X,R,Y).
fact(Y,R,X)  :- inverse(R,S), fact(X,S,Y).
-fact(Y,S,X) :- inverse(R,S), -fact(X,R,Y).
-fact(Y,R,X) :- inverse(R,S), -fact(X,S,Y).

% composition(R,S,T): a step of R followed by a step of S makes a step of T.
fact(X,T,Z)  :- composition(R,S,T), fact(X,R,Y), fact(Y,S,Z).
-fact(Y,S,Z) :- composition(R,S,T), fact(X,R,Y), -fact(X,T,Z).
-fact(X,R,Y) :- composition(R,S,T), fact(Y,S,Z), -fact(X,T,Z).

% implication(R,S): wherever R holds, S holds.
fact(X,S,Y)  :- implication(R,S), fact(X,R,Y).
-fact(X,R,Y) :- implication(R,S), -fact(X,S,Y).
