"""Search: the documents for a query, and those most like a given one.

There is no index. The stored text is scanned on all cores, in one pass of one regular expression,
so a run pays nothing for search, and words that the model dropped are found like any other.
Documents are ranked by BM25, after Robertson and Zaragoza (2009), over their text and their title.
"""
