"""The usual names of columns, best first. Case, spaces and punctuation do not count."""

IDS = ("farsighted_id", "id", "item_id", "image_id", "video_id", "doc_id", "uid", "uuid")
PATHS = (
    *("path", "file_path", "file_name", "file", "relative_path"),
    *("image_path", "img_path", "video_path", "image", "video", "photo"),
)
URLS = ("image_url", "video_url", "url")
TEXTS = ("text", "sentence", "content", "body", "document")
VECTORS = ("vector", "embedding", "vectors", "embeddings", "emb", "vec")
COSTS = ("cost", "costs", "seconds")
LABELS = ("label", "labels", "class", "category", "target")
SECONDS = ("seconds", "lead_time", "WorkTimeInSeconds")
ANNOTATORS = ("annotator", "labeller", "labeler", "Turkle.Username", "WorkerId")
TIMES = ("made_at", "labelled_at", "updated_at", "SubmitTime")
