"""Every kind of predictor, made by name, saved and opened: logic, embeddings, paths, mined rules and the hybrid."""
