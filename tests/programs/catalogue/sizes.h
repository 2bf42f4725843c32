/* A header without code, so that no sample and no line table leads to it. */
#define SHELVES 32
#define TITLES 24
